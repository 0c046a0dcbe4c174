// Reads one of the source's statements. The text itself is never run anywhere.
import type { TableName } from '../../core/change.js';
import { type Lexing, mysqlTokens, SqlSyntaxError, type Token, TokenCursor } from '../tokens.js';
import { AlterReader, acceptAlgorithm } from './alter.js';
import { readIndexKind, readKeyParts, skipIndexOptions } from './constraints.js';
import { readCreateTable } from './create.js';
import { possibleTables, readTableName, skipCondition, skipWait } from './names.js';
import { acceptPartitioning } from './partitions.js';
import type { Ddl, Opaque } from './tree.js';

/** Statements that begin so change no row of any table. */
const HARMLESS_VERBS =
  `GRANT REVOKE FLUSH SAVEPOINT RELEASE BEGIN START COMMIT XA ROLLBACK LOCK UNLOCK INSTALL UNINSTALL
  SHOW CHECK CHECKSUM CACHE`.split(/\s+/);
/** CREATE, ALTER or DROP of one of these changes no row either. */
const HARMLESS_OBJECTS = `USER ROLE VIEW PROCEDURE FUNCTION PACKAGE EVENT SEQUENCE SERVER TABLESPACE UNDO LOGFILE
  RESOURCE INSTANCE TEMPORARY LIBRARY OUTLINE CCL_RULE CCL_TRIGGER JOINGROUP`.split(/\s+/);
/** These are Alibaba's own packages of procedures, which only limit or steer queries. */
const HARMLESS_PACKAGES = ['DBMS_CCL', 'DBMS_OUTLN'];
const JOINING_WORDS = /^(?:from|using|as|on|and|or|join|left|right|inner|outer|cross|ignore|low_priority)$/i;
const HARMLESS: Ddl = { kind: 'harmless' };
const RUNS_ROUTINE = unbounded('it runs a routine that can change rows');

/** A statement with any word that is not understood comes back as `opaque`. */
export function parseDdl(sql: string, database: string, lexing?: Lexing): Ddl {
  const reader = new StatementReader(database);
  const read: Ddl[] = [];
  try {
    const statements: Token[][] = [[]];
    for (const token of mysqlTokens(sql, lexing)) {
      if (token.kind === 'symbol' && token.text === ';') statements.push([]);
      else statements.at(-1)?.push(token);
    }
    for (const tokens of statements.filter((statement) => statement.length > 0)) {
      const ddl = reader.read(new TokenCursor(tokens));
      // A SET that only prepares the next statement is not a statement of its own.
      if (read.at(-1)?.kind === 'unchecked') read.pop();
      if (ddl !== HARMLESS) read.push(ddl);
      if (reader.hasBody) break;
    }
  } catch (error) {
    return unread(error);
  }
  return read.length > 1
    ? { kind: 'opaque', rows: 'writes', reason: 'it holds several statements' }
    : (read[0] ?? HARMLESS);
}

function unread(error: unknown, tables?: readonly TableName[]): Opaque {
  if (!(error instanceof SqlSyntaxError)) throw error;
  return { kind: 'opaque', rows: 'unknown', reason: `it cannot be read: ${error.message}`, tables };
}

class StatementReader {
  /** It defines a routine, so what follows a semicolon is still its body. */
  hasBody = false;
  private tokens = new TokenCursor([]);

  constructor(private database: string) {}

  read(tokens: TokenCursor): Ddl {
    this.tokens = tokens;
    if (tokens.accept('USE')) {
      this.database = tokens.name();
      return this.ended(HARMLESS);
    }
    if (tokens.accept('SET', 'STATEMENT')) {
      // The vendor's tag may not show a mode that is set for one statement.
      while (!tokens.accept('FOR')) if (tokens.take().text.toLowerCase() === 'sql_mode') tokens.refuse();
    }
    if (tokens.seesAny('INSERT', 'REPLACE', 'UPDATE', 'DELETE', 'LOAD')) return this.readWrite();
    if (tokens.accept('CALL')) return tokens.seesAny(...HARMLESS_PACKAGES) ? HARMLESS : RUNS_ROUTINE;
    if (tokens.acceptAny('SELECT', 'DO'))
      return this.has('FROM') || tokens.ahead().some(({ text }) => text === '(') ? RUNS_ROUTINE : HARMLESS;
    const isUndone = tokens.accept('XA', 'ROLLBACK') || (tokens.sees('ROLLBACK') && this.has('TO'));
    if (isUndone) return unbounded('it undoes changes that may already have been delivered');
    if (tokens.sees('SET') && this.has('FOREIGN_KEY_CHECKS') && this.has('0', 'OFF', 'FALSE'))
      return { kind: 'unchecked' };
    if (tokens.acceptAny('SET', ...HARMLESS_VERBS)) return HARMLESS;

    const verb = tokens.expectAny('CREATE', 'ALTER', 'DROP', 'RENAME', 'TRUNCATE', 'OPTIMIZE', 'ANALYZE', 'REPAIR');
    const replaces = tokens.accept('OR', 'REPLACE');
    this.skipModifiers();
    if (verb !== 'TRUNCATE') {
      if (verb === 'CREATE' && tokens.accept('TRIGGER')) return this.readTrigger();
      if (verb === 'DROP' && tokens.accept('TRIGGER')) return { kind: 'droppedTrigger', trigger: this.readObject() };
      if (verb !== 'DROP' && tokens.accept('VIEW')) return this.readView();
      // Altering a group of tables can drop their partitions.
      if (verb !== 'ALTER' && tokens.accept('TABLEGROUP')) return HARMLESS;
      this.hasBody = verb !== 'DROP' && tokens.seesAny('PROCEDURE', 'FUNCTION', 'PACKAGE', 'EVENT');
      if (tokens.acceptAny(...HARMLESS_OBJECTS) || tokens.accept('SPATIAL', 'REFERENCE')) return HARMLESS;
      if (tokens.acceptAny('DATABASE', 'SCHEMA')) return this.readDatabase(verb, replaces);
      if (!tokens.seesAny('TABLE', 'TABLES', 'IGNORE')) return this.readIndex();
    }
    return this.readTableStatement(verb, replaces);
  }

  private readTableStatement(verb: string, replaces: boolean): Ddl {
    const { tokens, database } = this;
    const isLossy = tokens.accept('IGNORE');
    tokens.acceptAny('TABLE', 'TABLES');
    const hasCondition = skipCondition(tokens);
    if (verb === 'RENAME') return this.ended({ kind: 'rename', pairs: tokens.list(() => this.readPair()) });
    if (verb !== 'CREATE' && verb !== 'ALTER') return this.readMaintenance(verb);

    const table = this.readTable();
    // If the rest cannot be read, these words may bring in a second table, which the statement then changes too.
    const mayNameOthers = this.has('RENAME', 'TABLE');
    try {
      if (verb === 'CREATE') return readCreateTable(tokens, database, { table, ifMissing: hasCondition, replaces });
      const ddl = new AlterReader(tokens, database, table).read();
      if (!isLossy || ddl.kind === 'opaque') return ddl;
      return {
        kind: 'opaque',
        rows: 'unknown',
        reason: 'ALTER IGNORE can remove rows',
        tables: ddl.to ? [table, ddl.to] : [table],
      };
    } catch (error) {
      const isCreated = verb === 'CREATE';
      return { ...unread(error, mayNameOthers && !isCreated ? undefined : [table]), isCreated };
    }
  }

  private readMaintenance(verb: string): Ddl {
    const { tokens } = this;
    const tables = tokens.list(() => this.readTable());
    if (verb === 'ANALYZE') return { kind: 'harmless', tables };
    skipWait(tokens);
    while (tokens.acceptAny('RESTRICT', 'CASCADE', 'PURGE', 'QUICK', 'EXTENDED', 'USE_FRM'));
    const kind =
      verb === 'DROP' ? 'drop' : verb === 'TRUNCATE' ? 'truncate' : verb === 'REPAIR' ? 'repair' : 'harmless';
    return this.ended({ kind, tables });
  }

  private readIndex(): Ddl {
    const { tokens } = this;
    const isUnique = readIndexKind(tokens);
    tokens.expectAny('INDEX');
    skipCondition(tokens);
    tokens.name();
    skipIndexOptions(tokens);
    tokens.expect('ON');
    const tables = [this.readTable()];
    const columns = tokens.sees('(') ? readKeyParts(tokens) : [];
    skipWait(tokens);
    skipIndexOptions(tokens);
    acceptPartitioning(tokens);
    while (acceptAlgorithm(tokens));
    return this.ended({ kind: 'harmless', tables, uniqueColumns: isUnique ? columns : undefined });
  }

  private readDatabase(verb: string, replaces: boolean): Ddl {
    const { tokens } = this;
    skipCondition(tokens);
    const isUnnamed = verb === 'ALTER' && tokens.seesAny('DEFAULT', 'CHARACTER', 'CHARSET', 'COLLATE');
    const database = isUnnamed ? this.database : tokens.name();
    if (verb === 'RENAME') tokens.refuse();
    return { kind: 'database', database, isDropped: verb === 'DROP' || replaces };
  }

  private readTrigger(): Ddl {
    const { tokens } = this;
    this.hasBody = true;
    const { name } = this.readObject();
    while (!tokens.accept('ON')) tokens.take();
    const table = this.readTable();
    const reaches = possibleTables(tokens.ahead(), this.database);
    while (tokens.next && !tokens.accept('INTO')) tokens.take();
    const isTable = tokens.next !== undefined && tokens.next.kind !== 'symbol';
    return { kind: 'indirection', table, reaches, trigger: { name, inserts: isTable ? this.readTable() : undefined } };
  }

  private readView(): Ddl {
    const table = this.readObject();
    return { kind: 'indirection', table, reaches: possibleTables(this.tokens.ahead(), this.database) };
  }

  private readObject(): TableName {
    skipCondition(this.tokens);
    return this.readTable();
  }

  /** Reads an INSERT or a like statement that the source logged in place of its rows. Tables that it only reads are safe. */
  private readWrite(): Ddl {
    const { tokens, database } = this;
    const reason = 'it changes rows, which the source logged as a statement';
    const verb = tokens.take().text.toUpperCase();
    if (verb === 'UPDATE' || verb === 'DELETE') {
      const head: Token[] = [];
      while (tokens.next && !tokens.seesAny('SET', 'WHERE')) head.push(tokens.take());
      const names = head.filter(({ kind, text }) => kind !== 'word' || !JOINING_WORDS.test(text));
      return { kind: 'opaque', rows: 'writes', reason, tables: possibleTables(names, database) };
    }
    if (verb === 'LOAD') while (!tokens.accept('INTO', 'TABLE')) tokens.take();
    while (tokens.acceptAny('LOW_PRIORITY', 'DELAYED', 'HIGH_PRIORITY', 'IGNORE', 'INTO'));
    return { kind: 'opaque', rows: 'writes', reason, tables: [this.readTable()] };
  }

  /** Skips the words between a verb and the kind of thing that it acts on. */
  private skipModifiers(): void {
    const { tokens } = this;
    for (;;) {
      if (tokens.accept('DEFINER', '=')) {
        tokens.name();
        if (tokens.accept('@')) tokens.name();
        else if (tokens.sees('(')) tokens.group();
        // A host without quotes can have dots in it.
        while (tokens.accept('.')) tokens.name();
      } else if (tokens.accept('ALGORITHM', '=') || tokens.accept('SQL', 'SECURITY')) tokens.name();
      else if (!tokens.acceptAny('ONLINE', 'OFFLINE', 'LOCAL', 'NO_WRITE_TO_BINLOG', 'AGGREGATE')) return;
    }
  }

  private readPair(): [TableName, TableName] {
    const from = this.readTable();
    skipWait(this.tokens);
    this.tokens.expect('TO');
    return [from, this.readTable()];
  }

  private readTable(): TableName {
    return readTableName(this.tokens, this.database);
  }

  /** Tells whether one of the keywords is among the tokens that are left. */
  private has(...words: string[]): boolean {
    return this.tokens.ahead().some(({ kind, text }) => kind === 'word' && words.includes(text.toUpperCase()));
  }

  private ended(ddl: Ddl): Ddl {
    this.tokens.expectEnd();
    return ddl;
  }
}

function unbounded(reason: string): Opaque {
  return { kind: 'opaque', rows: 'unknown', reason, isUnbounded: true };
}
