import type { TableName } from '../../core/change.js';
import type { TokenCursor } from '../tokens.js';
import { readColumn } from './column.js';
import { acceptConstraint } from './constraints.js';
import { readItems } from './create.js';
import { readDefault } from './default-value.js';
import { readColumnName, readTableName, skipCondition, skipWait } from './names.js';
import { acceptCharset, acceptTableOption } from './options.js';
import { acceptPartitionCommand, acceptPartitioning } from './partitions.js';
import { type AlterTable, noParts, type Opaque } from './tree.js';

/** Reads ALTER TABLE from just after the table's name. An item that is on no list here is an error. */
export class AlterReader {
  private readonly parts = noParts();
  private readonly droppedConstraints: string[] = [];
  /** These are the columns that ALTER COLUMN gives another default. */
  private readonly redefaulted = new Set<string>();
  private to: TableName | undefined;
  private convertsTo: string | undefined;
  private untold: Omit<Opaque, 'kind'> | undefined;

  constructor(
    private readonly tokens: TokenCursor,
    private readonly database: string,
    private readonly table: TableName,
  ) {}

  read(): AlterTable | Opaque {
    const { tokens, table, parts, droppedConstraints } = this;
    skipWait(tokens);
    while (tokens.next) {
      this.readItem();
      // Options and partitioning need no comma before them.
      while (acceptTableOption(tokens, parts) || this.acceptPartitions());
      if (tokens.next) tokens.expectAny(',');
    }
    if (this.untold) return { kind: 'opaque', tables: [table], ...this.untold };

    // The servers do not agree on which of the two defaults the old rows get.
    const alterations = parts.alterations.map((item) =>
      item.kind === 'add' && this.redefaulted.has(item.column.name.toLowerCase())
        ? { ...item, column: { ...item.column, default: { kind: 'computed' } as const } }
        : item,
    );
    return {
      kind: 'alter',
      table,
      ...parts,
      alterations,
      droppedConstraints,
      to: this.to,
      convertsTo: this.convertsTo,
    };
  }

  private readItem(): void {
    const { tokens, parts } = this;
    if (this.acceptPartitions() || this.acceptMovedRows() || acceptTableOption(tokens, parts)) return;
    if (tokens.accept('ADD')) this.readAdd();
    else if (tokens.accept('DROP')) this.readDrop();
    else if (tokens.accept('MODIFY')) this.readChange(false);
    else if (tokens.accept('CHANGE')) this.readChange(true);
    else if (tokens.accept('RENAME')) this.readRename();
    else if (tokens.accept('ALTER')) this.readAlter();
    else if (tokens.accept('CONVERT', 'TO')) this.readConvert();
    else if (!acceptAlgorithm(tokens)) this.readHarmless();
  }

  private acceptPartitions(): boolean {
    if (acceptPartitioning(this.tokens)) {
      this.parts.addsRule = true;
      return true;
    }
    const rows = acceptPartitionCommand(this.tokens);
    if (rows === 'removes') this.untold ??= { rows, reason: 'it can remove the rows of a partition' };
    return rows !== undefined;
  }

  /** Reads an item that brings rows in from another table or a file, or takes them away. */
  private acceptMovedRows(): boolean {
    const { tokens } = this;
    const isConverted = tokens.sees('CONVERT', 'PARTITION') || tokens.sees('CONVERT', 'TABLE');
    if (!isConverted && !tokens.seesAny('EXCHANGE', 'DISCARD', 'IMPORT')) return false;
    const tables = [this.table];
    while (tokens.next) {
      if (tokens.accept('TABLE')) tables.push(readTableName(tokens, this.database));
      else tokens.take();
    }
    this.untold = { rows: 'writes', reason: 'it swaps the rows of a partition or tablespace', tables };
    return true;
  }

  private readAdd(): void {
    const { tokens, table, parts } = this;
    if (!tokens.accept('COLUMN') && acceptConstraint(tokens, table, parts)) return;
    const ifMissing = tokens.accept('IF', 'NOT', 'EXISTS') || undefined;
    if (tokens.sees('(')) readItems(tokens.group(), table, parts, ifMissing);
    else parts.alterations.push({ kind: 'add', column: readColumn(tokens, table, parts), ifMissing });
  }

  private readDrop(): void {
    const { tokens } = this;
    if (tokens.accept('PRIMARY', 'KEY')) return;
    const isConstraint = tokens.accept('FOREIGN', 'KEY') || tokens.accept('CONSTRAINT');
    const isOther =
      !isConstraint &&
      (tokens.acceptAny('INDEX', 'KEY', 'CHECK') ||
        tokens.accept('PERIOD', 'FOR') ||
        tokens.accept('PERIOD', 'IF', 'EXISTS', 'FOR'));
    if (!isConstraint && !isOther) tokens.accept('COLUMN');
    skipCondition(tokens);
    if (tokens.sees('SYSTEM_TIME')) tokens.refuse();
    const name = readColumnName(tokens);
    if (isConstraint) this.droppedConstraints.push(name);
    else if (!isOther) this.parts.alterations.push({ kind: 'drop', name });
    tokens.acceptAny('RESTRICT', 'CASCADE');
  }

  private readChange(isRenamed: boolean): void {
    const { tokens, table, parts } = this;
    tokens.accept('COLUMN');
    const ifExists = skipCondition(tokens) || undefined;
    const name = isRenamed ? readColumnName(tokens) : undefined;
    const column = readColumn(tokens, table, parts);
    parts.alterations.push({ kind: 'change', name: name ?? column.name, to: column.name, column, ifExists });
  }

  private readRename(): void {
    const { tokens } = this;
    const what = tokens.acceptAny('COLUMN', 'INDEX', 'KEY');
    if (!what) {
      tokens.acceptAny('TO', 'AS', '=');
      this.to = readTableName(tokens, this.database);
      return;
    }
    const ifExists = skipCondition(tokens) || undefined;
    const name = readColumnName(tokens);
    tokens.expect('TO');
    const to = readColumnName(tokens);
    if (what === 'COLUMN') this.parts.alterations.push({ kind: 'change', name, to, ifExists });
  }

  private readAlter(): void {
    const { tokens } = this;
    const what = tokens.acceptAny('COLUMN', 'INDEX', 'KEY', 'CHECK', 'CONSTRAINT') ?? 'COLUMN';
    skipCondition(tokens);
    const name = readColumnName(tokens);
    if (what !== 'COLUMN') {
      tokens.accept('NOT');
      if (tokens.expectAny('VISIBLE', 'INVISIBLE', 'IGNORED', 'ENFORCED') === 'ENFORCED') this.parts.addsRule = true;
    } else if (!tokens.accept('SET', 'VISIBLE') && !tokens.accept('SET', 'INVISIBLE')) {
      this.redefaulted.add(name.toLowerCase());
      if (tokens.accept('SET', 'DEFAULT')) readDefault(tokens);
      else if (!tokens.accept('DROP', 'DEFAULT')) tokens.refuse();
    }
  }

  private readConvert(): void {
    const { tokens } = this;
    this.convertsTo = (acceptCharset(tokens) ?? tokens.refuse()).charset;
    if (tokens.sees('COLLATE')) acceptCharset(tokens);
    if (this.convertsTo === 'binary') this.untold ??= { rows: 'unknown', reason: 'it turns text into bytes' };
  }

  private readHarmless(): void {
    const { tokens } = this;
    if (tokens.accept('ORDER', 'BY')) tokens.list(() => [readColumnName(tokens), tokens.acceptAny('ASC', 'DESC')]);
    else if (tokens.acceptAny('ENABLE', 'DISABLE')) tokens.expectAny('KEYS');
    else if (tokens.acceptAny('WITH', 'WITHOUT')) tokens.expectAny('VALIDATION');
    else tokens.expectAny('FORCE', 'SECONDARY_LOAD', 'SECONDARY_UNLOAD');
  }
}

/** ALGORITHM and LOCK say how the server works, and not what comes of it. */
export function acceptAlgorithm(tokens: TokenCursor): boolean {
  if (!tokens.acceptAny('ALGORITHM', 'LOCK')) return false;
  tokens.accept('=');
  tokens.name();
  return true;
}
