// This file reads indexes, keys and checks, as CREATE TABLE and ALTER TABLE … ADD write them.
import type { TableName } from '../../core/change.js';
import type { ForeignKey, ReferentialAction } from '../../core/table-source.js';
import { mysqlTokens, TokenCursor } from '../tokens.js';
import { readColumnName, readTableName, skipCondition } from './names.js';
import { acceptPartitioning } from './partitions.js';
import { noParts, type TableParts } from './tree.js';

const CONSTRAINT_KINDS = ['PRIMARY', 'UNIQUE', 'FOREIGN', 'CHECK'];
/** PolarDB-X and MariaDB have these. They are not reserved, so only the next word tells them from a column's name. */
const INDEX_KINDS = ['GLOBAL', 'LOCAL', 'CLUSTERED', 'COLUMNAR', 'VECTOR'];
const OPTIONS_WITH_VALUE = ['KEY_BLOCK_SIZE', 'ENGINE_ATTRIBUTE', 'SECONDARY_ENGINE_ATTRIBUTE', 'USING', 'TYPE'];

/** Reads an item that is not a column, if one comes next. */
export function acceptConstraint(tokens: TokenCursor, table: TableName, parts: TableParts): boolean {
  const isConstraint = tokens.accept('CONSTRAINT');
  if (isConstraint) skipCondition(tokens);
  const name = isConstraint && !tokens.seesAny(...CONSTRAINT_KINDS) ? tokens.name() : undefined;

  if (tokens.accept('FOREIGN', 'KEY')) {
    const mayExist = skipCondition(tokens);
    // MariaDB names the key after its index, and MySQL does not, so it goes without a name here.
    const columns = readIndex(tokens);
    parts.foreignKeys.push({ ...readReferences(tokens, table, columns), name, isUncertain: mayExist || undefined });
    parts.addsRule = true;
  } else if (tokens.accept('PRIMARY', 'KEY')) {
    parts.key = readIndex(tokens);
    for (const column of parts.key) parts.uniqueColumns.push(column);
  } else if (acceptCheck(tokens)) {
    parts.addsRule = true;
  } else {
    return acceptIndex(tokens, parts) || (isConstraint && tokens.refuse());
  }
  return true;
}

/** Reads the foreign keys that SHOW CREATE TABLE prints, each on a line of its own. */
export function shownForeignKeys(definition: string, table: TableName): ForeignKey[] {
  return shownForeignKeyLines(definition, table).map(({ key }) => key);
}

export function shownForeignKeyLines(definition: string, table: TableName): { key: ForeignKey; line: string }[] {
  return [...definition.matchAll(/^ {2}CONSTRAINT `.+` FOREIGN KEY \(.*$/gm)].flatMap(([line]) => {
    const parts = noParts();
    acceptConstraint(new TokenCursor([...mysqlTokens(line)]), table, parts);
    return parts.foreignKeys.map((key) => ({ key, line }));
  });
}

export function acceptCheck(tokens: TokenCursor): boolean {
  const isNamed = tokens.accept('CONSTRAINT');
  if (isNamed && !tokens.sees('CHECK')) tokens.name();
  if (!tokens.accept('CHECK')) return isNamed && tokens.refuse();
  tokens.group();
  if (!tokens.accept('NOT', 'ENFORCED')) tokens.accept('ENFORCED');
  return true;
}

export function readReferences(tokens: TokenCursor, child: TableName, columns: readonly string[]): ForeignKey {
  tokens.expect('REFERENCES');
  // A parent without a database is in the child's, not in the session's.
  const parent = readTableName(tokens, child.database);
  const parentColumns = tokens.sees('(') ? readKeyParts(tokens) : [];
  if (tokens.accept('MATCH')) tokens.expectAny('FULL', 'PARTIAL', 'SIMPLE');
  let [onDelete, onUpdate]: ReferentialAction[] = [];
  for (;;) {
    if (tokens.accept('ON', 'DELETE')) onDelete = readAction(tokens);
    else if (tokens.accept('ON', 'UPDATE')) onUpdate = readAction(tokens);
    else return { columns, parent, parentColumns, onDelete: onDelete ?? 'none', onUpdate: onUpdate ?? 'none' };
  }
}

function readAction(tokens: TokenCursor): ReferentialAction {
  if (tokens.accept('CASCADE')) return 'cascade';
  if (tokens.accept('SET', 'NULL')) return 'set null';
  // InnoDB takes SET DEFAULT for RESTRICT.
  if (!tokens.accept('NO', 'ACTION') && !tokens.accept('SET', 'DEFAULT')) tokens.expect('RESTRICT');
  return 'none';
}

function acceptIndex(tokens: TokenCursor, parts: TableParts): boolean {
  if (tokens.accept('PERIOD', 'FOR')) {
    if (tokens.sees('SYSTEM_TIME')) tokens.refuse();
    readIndex(tokens);
    return true;
  }
  const follows = [...INDEX_KINDS, 'INDEX', 'KEY', 'UNIQUE'];
  const isSpecial = INDEX_KINDS.some((kind) => follows.some((word) => tokens.sees(kind, word)));
  if (!isSpecial && !tokens.seesAny('INDEX', 'KEY', 'UNIQUE', 'FULLTEXT', 'SPATIAL')) return false;
  const isUnique = readIndexKind(tokens);
  tokens.acceptAny('INDEX', 'KEY');
  for (const column of readIndex(tokens)) if (isUnique) parts.uniqueColumns.push(column);
  if (isSpecial) acceptPartitioning(tokens);
  return true;
}

/** Reads the words before INDEX, and answers whether UNIQUE is among them. */
export function readIndexKind(tokens: TokenCursor): boolean {
  const words = new Set<string>();
  while (tokens.seesAny('UNIQUE', 'FULLTEXT', 'SPATIAL', ...INDEX_KINDS)) words.add(tokens.take().text.toUpperCase());
  return words.has('UNIQUE');
}

/** Reads an index from its name on, and returns its columns. */
function readIndex(tokens: TokenCursor): string[] {
  skipCondition(tokens);
  if (!tokens.seesAny('(', 'USING')) tokens.name();
  skipIndexOptions(tokens);
  const columns = readKeyParts(tokens);
  skipIndexOptions(tokens);
  return columns;
}

export function readKeyParts(tokens: TokenCursor): string[] {
  const parts = tokens.group();
  const columns = parts.list(() => {
    // In an expression, any word may be a column.
    const names = parts.sees('(')
      ? parts
          .group()
          .ahead()
          .map(({ text }) => text)
      : [readColumnName(parts)];
    if (parts.sees('(')) parts.group();
    if (!parts.accept('WITHOUT', 'OVERLAPS')) parts.acceptAny('ASC', 'DESC');
    return names;
  });
  parts.expectEnd();
  return columns.flat();
}

export function skipIndexOptions(tokens: TokenCursor): void {
  for (;;) {
    if (tokens.accept('COMMENT')) tokens.string();
    else if (tokens.accept('COVERING')) tokens.group();
    else if (tokens.acceptAny(...OPTIONS_WITH_VALUE) || tokens.accept('WITH', 'PARSER')) {
      tokens.accept('=');
      tokens.name();
    } else if (!tokens.accept('NOT', 'IGNORED') && !tokens.acceptAny('VISIBLE', 'INVISIBLE', 'IGNORED')) return;
  }
}
