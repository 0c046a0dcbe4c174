import { own } from '../../core/json.js';
import { type Position, SqlError } from './tree.js';

/**
 * Lists each function's parameters and result. A parameter is `text`, `int`, `double`, `date`, `bytes`, `number` (of
 * any type) or `any`. `?` makes it optional and `*` repeats it. A result of `*` is computed in call-types.ts.
 */
const SIGNATURES: Readonly<Record<string, string>> = {
  ASSERT: 'any text -> *',
  COALESCE: 'any any* -> *',
  GREATEST: 'any any* -> *',
  IF: 'any any any -> *',
  IFNULL: 'any any -> *',
  LEAST: 'any any* -> *',
  NULLIF: 'any any -> *',

  ABS: 'number -> *',
  CEIL: 'any -> *',
  EXP: 'double -> DOUBLE',
  FLOOR: 'any -> *',
  LN: 'double -> DOUBLE',
  LOG10: 'double -> DOUBLE',
  MOD: 'number number -> *',
  POWER: 'double double -> DOUBLE',
  ROUND: 'number int? -> *',
  SIGN: 'number -> *',
  SQRT: 'double -> DOUBLE',
  TRUNCATE: 'number int? -> *',

  ASCII: 'text -> INT',
  BTRIM: 'text text? -> STRING',
  CHAR_LENGTH: 'text -> INT',
  CHR: 'int -> STRING',
  CONCAT: 'text text* -> STRING',
  CONCAT_WS: 'text text text* -> STRING',
  ENDSWITH: 'text text -> BOOLEAN',
  FROM_BASE64: 'text -> STRING',
  HEX: 'any -> *',
  INITCAP: 'text -> STRING',
  INSTR: 'text text -> INT',
  LEFT: 'text int -> STRING',
  LOCATE: 'text text int? -> INT',
  LOWER: 'text -> STRING',
  LPAD: 'text int text -> STRING',
  LTRIM: 'text text? -> STRING',
  OVERLAY: 'text text int int? -> STRING',
  POSITION: 'text text -> INT',
  REGEXP: 'text text -> BOOLEAN',
  REGEXP_EXTRACT: 'text text int? -> STRING',
  REGEXP_REPLACE: 'text text text -> STRING',
  REPEAT: 'text int -> STRING',
  REPLACE: 'text text text -> STRING',
  REVERSE: 'text -> STRING',
  RIGHT: 'text int -> STRING',
  RPAD: 'text int text -> STRING',
  RTRIM: 'text text? -> STRING',
  SPLIT_INDEX: 'text text int -> STRING',
  STARTSWITH: 'text text -> BOOLEAN',
  SUBSTRING: 'text int int? -> STRING',
  TO_BASE64: 'bytes -> STRING',
  TRIM: 'text text -> STRING',
  UPPER: 'text -> STRING',

  MD5: 'text -> STRING',
  SHA1: 'text -> STRING',
  SHA2: 'text int -> STRING',
  SHA224: 'text -> STRING',
  SHA256: 'text -> STRING',
  SHA384: 'text -> STRING',
  SHA512: 'text -> STRING',

  CONVERT_TZ: 'text text text -> STRING',
  CURRENT_DATE: '-> DATE',
  CURRENT_TIMESTAMP: '-> TIMESTAMP_LTZ(3)',
  DATE_FORMAT: 'any text -> *',
  DAYOFMONTH: 'any -> *',
  DAYOFWEEK: 'any -> *',
  DAYOFYEAR: 'any -> *',
  EXTRACT: 'any -> *',
  FROM_UNIXTIME: 'int text? -> STRING',
  HOUR: 'any -> *',
  LOCALTIMESTAMP: '-> TIMESTAMP(3)',
  MINUTE: 'any -> *',
  MONTH: 'any -> *',
  NOW: '-> TIMESTAMP_LTZ(3)',
  PROCTIME: '-> TIMESTAMP_LTZ(3)',
  QUARTER: 'any -> *',
  SECOND: 'any -> *',
  TIMESTAMPADD: 'int any -> *',
  TIMESTAMPDIFF: 'any any -> *',
  TO_DATE: 'text text? -> DATE',
  TO_TIMESTAMP: 'text text? -> TIMESTAMP(3)',
  TO_TIMESTAMP_LTZ: 'number int? -> TIMESTAMP_LTZ(3)',
  UNIX_TIMESTAMP: 'text? text? -> BIGINT',
  WEEK: 'any -> *',
  YEAR: 'any -> *',

  JSON_ARRAY: 'any* -> STRING',
  JSON_EXISTS: 'text text -> BOOLEAN',
  JSON_OBJECT: 'any* -> STRING',
  JSON_QUERY: 'text text -> STRING',
  JSON_VALUE: 'text text any? any? -> *',

  CHANGE_DATABASE: '-> STRING',
  CHANGE_OP: '-> STRING',
  CHANGE_SCHEMA: '-> STRING',
  CHANGE_TABLE: '-> STRING',
  CHANGE_TIME: '-> TIMESTAMP_LTZ(0)',
};

const SYNONYMS: Readonly<Record<string, string>> = {
  CEILING: 'CEIL',
  CHARACTER_LENGTH: 'CHAR_LENGTH',
  CURRENT_ROW_TIMESTAMP: 'NOW',
  SUBSTR: 'SUBSTRING',
};

/** These functions are written without brackets. */
export const BARE_FUNCTIONS = ['CURRENT_DATE', 'CURRENT_TIMESTAMP', 'LOCALTIMESTAMP'];

const AGGREGATES = `ARRAY_AGG AVG COLLECT COUNT FIRST_VALUE JSON_ARRAYAGG JSON_OBJECTAGG LAST_VALUE LISTAGG MAX MIN
  PERCENTILE STDDEV_POP STDDEV_SAMP SUM VARIANCE VAR_POP VAR_SAMP`.split(/\s+/);
const WINDOWS = /^(?:(?:TUMBLE|HOP|SESSION|CUMULATE)(?:_\w+)?|ROW_NUMBER|(?:DENSE_|PERCENT_)?RANK|LAG|LEAD|NTILE)$/;

export const FUNCTION_NAMES: readonly string[] = [...Object.keys(SIGNATURES), ...Object.keys(SYNONYMS)];

interface Signature {
  readonly parameters: readonly string[];
  readonly least: number;
  readonly most: number;
  readonly result: string;
}

export function signatureOf(name: string): Signature | undefined {
  const [left, result] = own(SIGNATURES, name)?.split('-> ') ?? [];
  if (left === undefined || result === undefined) return undefined;
  const written = left.split(' ').filter(Boolean);
  return {
    parameters: written.map((parameter) => parameter.replace(/[?*]/, '')),
    least: written.filter((parameter) => !/[?*]/.test(parameter)).length,
    most: left.includes('*') ? Number.POSITIVE_INFINITY : written.length,
    result,
  };
}

/** Returns the name under which a tree holds a function. Throws for a function that is not in the catalogue. */
export function functionName(written: string, at: Position): string {
  const name = own(SYNONYMS, written) ?? written;
  if (Object.hasOwn(SIGNATURES, name)) return name;
  if (AGGREGATES.includes(name)) throw new SqlError(`the aggregate function ${name} is not supported`, at);
  if (WINDOWS.test(name)) throw new SqlError(`the window function ${name} is not supported`, at);
  throw new SqlError(`the function ${name.slice(0, 40)} is not known`, at);
}

export function checkArity(name: string, count: number, at: Position): void {
  const { least, most } = signatureOf(name) as Signature;
  if (count >= least && count <= most) return;
  const range = least === most ? least : Number.isFinite(most) ? `${least} to ${most}` : `at least ${least}`;
  throw new SqlError(`${name} takes ${range} argument${range === 1 ? '' : 's'}, not ${count}`, at);
}
