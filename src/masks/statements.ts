// Reads what masks need from a statement, apart from its renames.
import type { DdlChange, TableName } from '../core/change.js';
import { type Clauses, isName, type Token } from './clauses.js';
import { HIDDEN } from './values.js';

/** Describes a column that an ALTER TABLE or a CREATE TABLE defines. */
interface Definition {
  readonly column: string;
  readonly isAdded: boolean;
  /** Lists the names in the expression that generates the column or gives its default. */
  readonly inputs: readonly string[];
}

const BEFORE_TABLE = new Set(['TABLE', 'TABLES', 'EXISTS', 'TO', 'RENAME', 'LIKE', 'FROM', 'JOIN']);
const BEFORE_COLUMN = new Set(['COLUMN', 'IF', 'NOT', 'EXISTS']);
const INDEX = /^(?:KEY|INDEX|UNIQUE|PRIMARY|FULLTEXT|SPATIAL|FOREIGN)$/;
const NO_COLUMN = /^(?:CONSTRAINT|CHECK|PARTITION)$/;
const SIZED_TYPE =
  /^(?:(?:TINY|SMALL|MEDIUM|BIG)?INT|INTEGER|BIT|DEC|DECIMAL|NUMERIC|FIXED|FLOAT|DOUBLE|REAL|N?(?:VAR)?CHAR|CHARACTER|VARYING|(?:VAR)?BINARY|TEXT|BLOB|YEAR|(?:DATE)?TIME|(?:CURRENT_)?TIMESTAMP)$/;

export function definitionsIn({ clauses, verb }: Clauses): Definition[] {
  if (verb !== 'ALTER TABLE' && verb !== 'CREATE TABLE') return [];
  return (verb === 'CREATE TABLE' ? clauses.slice(1, -1) : clauses).flatMap((clause) => {
    const action =
      verb === 'CREATE TABLE' ? -1 : clause.findIndex(({ keyword }) => /^(?:ADD|MODIFY|CHANGE)$/.test(keyword));
    if (verb === 'ALTER TABLE' && action < 0) return [];
    const keyword = clause[action]?.keyword;
    const rest = clause.slice(action + 1).filter((token) => !BEFORE_COLUMN.has(token.keyword));
    const name = rest[keyword === 'CHANGE' ? 1 : 0];
    if (!isName(name) || INDEX.test(name.keyword) || NO_COLUMN.test(name.keyword)) return [];
    return [{ column: name.text, isAdded: keyword === 'ADD', inputs: inputsIn(rest) }];
  });
}

function inputsIn(definition: readonly Token[]): string[] {
  const inputs: string[] = [];
  let depth = 0;
  for (const [i, token] of definition.entries()) {
    const opensExpression = /^(?:AS|DEFAULT)$/.test(definition[i - 1]?.keyword ?? '');
    if (token.keyword === '(' && (depth > 0 || opensExpression)) depth++;
    else if (token.keyword === ')' && depth > 0) depth--;
    else if (depth > 0 && isName(token) && definition[i + 1]?.keyword !== '(') inputs.push(token.text);
  }
  return inputs;
}

/** For a statement that cannot be parsed, lists the names that follow a keyword such as TABLE or FROM. */
export function likelyTables({ clauses }: Clauses, database: string): TableName[] {
  const tokens = clauses.flat();
  return tokens.flatMap((token, i) =>
    BEFORE_TABLE.has(tokens[i - 1]?.keyword ?? '') &&
    !BEFORE_TABLE.has(token.keyword) &&
    !BEFORE_COLUMN.has(token.keyword)
      ? tableAt(tokens, i, database)
      : [],
  );
}

/** For a statement that cannot be parsed, lists every name in it as if it were a table's. */
export function possibleTables({ clauses }: Clauses, database: string): TableName[] {
  const tokens = clauses.flat();
  return tokens.flatMap((_, i) => tableAt(tokens, i, database));
}

function tableAt(tokens: readonly Token[], at: number, database: string): TableName[] {
  const [first, dot, second] = tokens.slice(at, at + 3);
  if (!isName(first)) return [];
  return [
    dot?.keyword === '.' && isName(second)
      ? { database: first.text, name: second.text }
      : { database, name: first.text },
  ];
}

/** Hides the values in every clause that names a masked column: defaults, ENUM labels, checks and comments. */
export function hideValues(
  change: DdlChange,
  { clauses, comments }: Clauses,
  isMasked: (column: string) => boolean,
): DdlChange {
  const concerned = clauses.filter((clause) =>
    clause.some((token, i) => isName(token) && clause[i - 1]?.keyword !== 'AFTER' && isMasked(token.text)),
  );
  if (concerned.length === 0) return change;
  const hidden = [...concerned.flatMap(valuesIn), ...comments].sort((a, b) => a.start - b.start);
  const parts = hidden.map(({ kind, start }, i) => {
    const substitute = kind === 'comment' ? ' ' : kind === 'number' ? '0' : `'${HIDDEN}'`;
    return change.sql.slice(hidden[i - 1]?.end ?? 0, start) + substitute;
  });
  return { ...change, sql: parts.join('') + change.sql.slice(hidden.at(-1)?.end ?? 0) };
}

/** The size of a type and the length of an index prefix do not count as values. */
function valuesIn(clause: readonly Token[]): Token[] {
  let isInSize = false;
  let isInIndex = false;
  return clause.filter(({ kind, keyword }, i) => {
    const before = clause[i - 1];
    if (keyword === '(') {
      const isPrefix =
        isInIndex && isName(before) && clause[i + 2]?.keyword === ')' && /^[(,]$/.test(clause[i - 2]?.keyword ?? '');
      isInSize = isPrefix || SIZED_TYPE.test(before?.keyword ?? '');
    } else if (kind !== 'number' && keyword !== ',') isInSize = false;
    isInIndex ||= INDEX.test(keyword);
    return kind === 'string' || kind === 'quoted' || (kind === 'number' && !isInSize);
  });
}
