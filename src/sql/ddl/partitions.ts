import type { TokenCursor } from '../tokens.js';
import { skipCondition } from './names.js';

/** The last three are PolarDB-X's and TDSQL's. */
const LEVELS = ['PARTITION', 'SUBPARTITION', 'DBPARTITION', 'TBPARTITION', 'TDSQL_DISTRIBUTED'];
const COUNTS = ['PARTITIONS', 'SUBPARTITIONS', 'DBPARTITIONS', 'TBPARTITIONS'];

/** Reads PARTITION BY, which keeps every row: the server refuses a scheme that has no place for one. */
export function acceptPartitioning(tokens: TokenCursor): boolean {
  let isThere = false;
  while (LEVELS.some((level) => tokens.accept(level, 'BY'))) {
    isThere = true;
    tokens.accept('LINEAR');
    if (tokens.sees('SYSTEM_TIME')) tokens.refuse();
    tokens.name();
    if (tokens.accept('ALGORITHM', '=')) tokens.name();
    tokens.acceptAny('COLUMNS', 'FIELDS');
    tokens.group();
    if (tokens.acceptAny(...COUNTS)) tokens.name();
  }
  if (isThere && tokens.sees('(', 'PARTITION')) tokens.group();
  return isThere;
}

/** Reads an ALTER TABLE item that manages partitions, and answers what it does to the rows. */
export function acceptPartitionCommand(tokens: TokenCursor): 'keeps' | 'removes' | undefined {
  if (tokens.accept('REMOVE', 'PARTITIONING') || tokens.accept('UPGRADE', 'PARTITIONING')) return 'keeps';
  const verbs = 'ADD COALESCE RENAME REORGANIZE DROP TRUNCATE REPAIR REBUILD ANALYZE CHECK OPTIMIZE'.split(' ');
  const verb = verbs.find((word) => tokens.accept(word, 'PARTITION'));
  if (!verb) return undefined;
  skipCondition(tokens);
  tokens.acceptAny('NO_WRITE_TO_BINLOG', 'LOCAL');

  if (verb === 'ADD') {
    tokens.accept('PARTITIONS');
    if (tokens.next) tokens.skipTerm();
    return 'keeps';
  }
  if (tokens.next) tokens.list(() => tokens.name());
  if (verb === 'RENAME' && tokens.accept('TO')) tokens.name();
  if (verb === 'REORGANIZE' && tokens.accept('INTO')) return listsValues(tokens.group()) ? 'removes' : 'keeps';
  while (tokens.acceptAny('QUICK', 'FAST', 'MEDIUM', 'EXTENDED', 'CHANGED'));
  return ['DROP', 'TRUNCATE', 'REPAIR'].includes(verb) ? 'removes' : 'keeps';
}

/** New ranges must cover the old ones. New lists need not, and the rows that they leave out are lost without an error. */
function listsValues(definitions: TokenCursor): boolean {
  while (definitions.next && !definitions.sees('VALUES', 'IN')) definitions.take();
  return definitions.next !== undefined;
}
