import { typeOfDeclaration } from '../../core/declared-type.js';
import { mysqlTokens, SqlSyntaxError, TokenCursor } from '../tokens.js';
import type { DataType } from './tree.js';

const SYNONYMS: Readonly<Record<string, string>> = {
  integer: 'int',
  int1: 'tinyint',
  int2: 'smallint',
  int3: 'mediumint',
  int4: 'int',
  int8: 'bigint',
  middleint: 'mediumint',
  serial: 'bigint',
  bool: 'tinyint',
  boolean: 'tinyint',
  dec: 'decimal',
  numeric: 'decimal',
  fixed: 'decimal',
  real: 'double',
  float4: 'float',
  float8: 'double',
  character: 'char',
  nchar: 'char',
  nvarchar: 'varchar',
  varcharacter: 'varchar',
  long: 'mediumtext',
};
const AS_BYTES: Readonly<Record<string, string>> = { char: 'binary', varchar: 'varbinary' };
/** These are the most bytes of TINYTEXT, TEXT, MEDIUMTEXT and LONGTEXT, and of the four BLOBs. */
export const LARGE_SIZES: Readonly<Record<string, number>> = {
  tiny: 255,
  '': 65_535,
  medium: 2 ** 24 - 1,
  long: 2 ** 32 - 1,
};

/** Reads a declaration as Tencent sends it, such as `decimal(10,2) unsigned`. */
export function parseDataType(declared: string | undefined): DataType | undefined {
  try {
    return declared ? readDataType(new TokenCursor([...mysqlTokens(declared)])) : undefined;
  } catch (error) {
    if (error instanceof SqlSyntaxError) return undefined;
    throw error;
  }
}

export function readDataType(tokens: TokenCursor): DataType {
  tokens.accept('NATIONAL');
  const written = tokens.name().toLowerCase();
  let name = Object.hasOwn(SYNONYMS, written) ? (SYNONYMS[written] as string) : written;
  if (name === 'char' && tokens.acceptAny('VARYING', 'VARCHAR')) name = 'varchar';
  if (written === 'long' && tokens.acceptAny('VARBINARY', 'VARCHAR') === 'VARBINARY') name = 'mediumblob';
  if (written === 'long') tokens.accept('CHAR', 'VARYING');
  if (written === 'double') tokens.accept('PRECISION');

  const hasLabels = name === 'enum' || name === 'set';
  const parameters = tokens.accept('(') ? tokens.list(() => (hasLabels ? tokens.string() : tokens.name())) : [];
  if (parameters.length > 0) tokens.expect(')');
  const signs = new Set<string>();
  while (tokens.seesAny('UNSIGNED', 'ZEROFILL', 'SIGNED')) signs.add(tokens.take().text.toUpperCase());
  const isUnsigned = written === 'serial' || signs.has('UNSIGNED') || signs.has('ZEROFILL');
  if (hasLabels) return { name, type: 'text', isUnsigned, labels: parameters.map(withoutEndSpaces) };

  let [size, scale] = parameters.map(Number);
  if (parameters.some((parameter) => !/^\d{1,10}$/.test(parameter))) throw new SqlSyntaxError('a size is not a number');
  if (name === 'float' && size !== undefined && scale === undefined)
    [name, size] = [size > 24 ? 'double' : 'float', undefined];
  if (name === 'decimal') [size, scale] = [size || 10, scale ?? 0];
  if (['char', 'binary', 'bit'].includes(name)) size ??= 1;
  // TEXT(n) is the smallest kind that holds n characters. Whatever the charset, that is at least this one.
  if ((name === 'text' || name === 'blob') && size) [name, size] = [smallestLarge(size) + name, undefined];
  const isZerofill = signs.has('ZEROFILL') || undefined;
  return { name, type: typeOfDeclaration(name), size, scale, isUnsigned, isZerofill };
}

/** Returns what a text type becomes with the charset `binary`. */
export function asBytes(dataType: DataType): DataType {
  if (dataType.type !== 'text' || dataType.labels) return dataType;
  return { ...dataType, name: AS_BYTES[dataType.name] ?? dataType.name.replace('text', 'blob'), type: 'binary' };
}

export function withoutEndSpaces(text: string): string {
  let length = text.length;
  while (text[length - 1] === ' ') length--;
  return text.slice(0, length);
}

function smallestLarge(bytes: number): string {
  return Object.entries(LARGE_SIZES).find(([, most]) => bytes <= most)?.[0] ?? 'long';
}
