// Names the bits of `sql_mode`, which a binlog stores beside each statement.

const SHARED_BITS: readonly string[] = [
  'REAL_AS_FLOAT',
  'PIPES_AS_CONCAT',
  'ANSI_QUOTES',
  'IGNORE_SPACE',
  // MySQL leaves this bit unused.
  'IGNORE_BAD_TABLE_OPTIONS',
  'ONLY_FULL_GROUP_BY',
  'NO_UNSIGNED_SUBTRACTION',
  'NO_DIR_IN_CREATE',
  'POSTGRESQL',
  'ORACLE',
  'MSSQL',
  'DB2',
  'MAXDB',
  'NO_KEY_OPTIONS',
  'NO_TABLE_OPTIONS',
  'NO_FIELD_OPTIONS',
  'MYSQL323',
  'MYSQL40',
  'ANSI',
  'NO_AUTO_VALUE_ON_ZERO',
  'NO_BACKSLASH_ESCAPES',
  'STRICT_TRANS_TABLES',
  'STRICT_ALL_TABLES',
  'NO_ZERO_IN_DATE',
  'NO_ZERO_DATE',
  'ALLOW_INVALID_DATES',
  'ERROR_FOR_DIVISION_BY_ZERO',
  'TRADITIONAL',
  'NO_AUTO_CREATE_USER',
  'HIGH_NOT_PRECEDENCE',
  'NO_ENGINE_SUBSTITUTION',
  'PAD_CHAR_TO_FULL_LENGTH',
];
const MYSQL_BITS = [...SHARED_BITS, 'TIME_TRUNCATE_FRACTIONAL'];
const MARIADB_BITS = [...SHARED_BITS, 'EMPTY_STRING_IS_NULL', 'SIMULTANEOUS_ASSIGNMENT', 'TIME_ROUND_FRACTIONAL'];
const NAMES = new Set([...MYSQL_BITS, ...MARIADB_BITS]);

/**
 * Reads the modes from a decimal bit mask or a list of names, and returns undefined for any other text. A bit that has
 * no known meaning on this server is named by its number, as in `BIT_40`.
 */
export function readSqlMode(text: string, serverVersion: string): string[] | undefined {
  const trimmed = text.trim();
  if (/^\d{1,20}$/.test(trimmed)) {
    const names = /mariadb|^1\d\./i.test(serverVersion) ? MARIADB_BITS : MYSQL_BITS;
    const bits = [...BigInt(trimmed).toString(2)].reverse();
    return bits.flatMap((bit, index) => (bit === '1' ? [names[index] ?? `BIT_${index}`] : []));
  }
  const names = trimmed.split(',').map((name) => name.trim().toUpperCase());
  return names.every((name) => NAMES.has(name)) ? names : undefined;
}
