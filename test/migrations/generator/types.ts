// Column types, and the types to which a migration changes them.
import type { SeededRandom } from '../../../src/sandbox/seeded-random.js';
import { columnOf } from '../../chaos/source/catalog.js';
import type { Column } from '../catalog.js';
import { expand, type Form, sharing, weighted } from './forms.js';
import { quotedText } from './values.js';

const TYPES: readonly Form[] = [
  [14, 'INT[(11)]'],
  [8, 'BIGINT[ UNSIGNED]'],
  [7, '{TINYINT[(1)]|SMALLINT|MEDIUMINT|INT}[ UNSIGNED]'],
  [22, 'VARCHAR({8|20|32|64|255})'],
  [3, 'CHAR({1|4|10|36})'],
  [6, '{TEXT|TEXT|TINYTEXT|MEDIUMTEXT|LONGTEXT}'],
  [8, 'DECIMAL({10,2|8,3|18,4|5,0|65,30|3,3})'],
  [3, '{FLOAT|DOUBLE}'],
  [7, 'DATETIME[({3|6})]'],
  [4, 'TIMESTAMP[({3|6})]'],
  [3, 'DATE'],
  [3, 'JSON'],
  [3, "ENUM('new','paid'[,'o''k'][,'货'][,''][,'2'])"],
  ...sharing(9, [
    'TIME[({2|6})]',
    'YEAR',
    'BIT({1|7|64})',
    "SET('a','b'[,'c d'])",
    '{BINARY|VARBINARY}({4|16})',
    '{BLOB|TINYBLOB|MEDIUMBLOB|LONGBLOB}',
    '{FLOAT(7,2)|DOUBLE(10,2)|DOUBLE(16,4) UNSIGNED}',
    '{INT(5)|DECIMAL(6,2)} UNSIGNED ZEROFILL',
    '{GEOMETRY|POINT|LINESTRING|POLYGON|MULTIPOINT|MULTILINESTRING|MULTIPOLYGON|GEOMETRYCOLLECTION}',
  ]),
];
const SYNONYMS = [
  [/^TINYINT\(1\)$/, '{BOOL|BOOLEAN}'],
  [/^INT\b/, '{INTEGER|INT4}'],
  [/^BIGINT/, 'INT8'],
  [/^MEDIUMINT/, '{MIDDLEINT|INT3}'],
  [/^DECIMAL/, '{NUMERIC|DEC|FIXED}'],
  [/^DOUBLE$/, '{REAL|REAL|DOUBLE PRECISION|FLOAT(30)|FLOAT8}'],
  [/^FLOAT$/, '{FLOAT(10)|FLOAT4}'],
  [/^VARCHAR/, '{CHARACTER VARYING|NVARCHAR|NATIONAL VARCHAR}'],
  [/^CHAR/, '{CHARACTER|NCHAR}'],
  [/^MEDIUMTEXT/, '{LONG|LONG VARCHAR|TEXT(70000)}'],
  [/^TINYTEXT/, 'TEXT(20)'],
  [/^MEDIUMBLOB/, 'LONG VARBINARY'],
] as const;
const INTEGERS = ['TINYINT', 'SMALLINT', 'MEDIUMINT', 'INT', 'BIGINT'];
const TEXTS = ['TINYTEXT', 'TEXT', 'MEDIUMTEXT', 'LONGTEXT'];
const BLOBS = ['TINYBLOB', 'BLOB', 'MEDIUMBLOB', 'LONGBLOB'];
/** By family: the changes of family that people make on purpose. */
const CONVERSIONS = {
  integer: '{VARCHAR(32)|VARCHAR(32)|DECIMAL(22,2)|DOUBLE|FLOAT|BIGINT UNSIGNED|BIGINT|BIT(64)|YEAR|JSON}',
  decimal: '{VARCHAR(80)|DOUBLE|BIGINT|FLOAT}',
  float: '{DECIMAL(20,4)|VARCHAR(40)|BIGINT|DOUBLE(12,2)}',
  double: '{DECIMAL(20,4)|VARCHAR(40)|BIGINT|FLOAT}',
  text: "{INT|DECIMAL(10,2)|JSON|VARBINARY(255)|BLOB|DATE|CHAR(255)|BINARY(40)|ENUM('north','a','new','')}",
  binary: '{VARCHAR(64)|TEXT|BINARY(20)}',
  date: '{DATETIME|TIMESTAMP|VARCHAR(20)|INT}',
  datetime: '{TIMESTAMP|TIMESTAMP(6)|DATE|VARCHAR(30)|BIGINT|TIME}',
  timestamp: '{DATETIME|DATETIME(6)|DATE|VARCHAR(30)}',
  time: '{VARCHAR(20)|INT|DATETIME}',
  year: '{INT|CHAR(4)}',
  bit: '{BIGINT UNSIGNED|TINYINT(1)|VARCHAR(30)}',
  enum: "{VARCHAR(20)|VARCHAR(20)|INT|SET('new','paid')}",
  set: '{VARCHAR(20)|INT}',
  json: '{TEXT|LONGTEXT|VARCHAR(255)|BLOB}',
  geometry: '{GEOMETRY|BLOB}',
};

export function anyType(dice: SeededRandom): string {
  return expand(dice, weighted(dice, TYPES));
}

export function anyCharset(dice: SeededRandom): string {
  const rare = 'ascii|latin2|cp1251|gb2312|gb18030|big5|sjis|ujis|ucs2|utf16|utf16le|utf32';
  return expand(dice, `{utf8mb4|utf8mb4|utf8mb4|utf8|utf8mb3|latin1|gbk|{${rare}}}`);
}

/** What `literalFor` needs to know of a type that the server has not seen yet. */
export function kindOf(type: string, charset?: string) {
  const declared = type.replace(/^\w+|UNSIGNED/g, (word) => word.toLowerCase());
  return columnOf('', declared, charset);
}

export function withSynonym(dice: SeededRandom, type: string): string {
  const [pattern, form] = SYNONYMS.find(([known]) => known.test(type)) ?? [];
  return pattern && dice.oneIn(8) ? type.replace(pattern, expand(dice, form)) : type;
}

export function convertedType(dice: SeededRandom, { family }: Column): string {
  return dice.oneIn(8) ? anyType(dice) : expand(dice, CONVERSIONS[family]);
}

/** A type of the same family that holds more, if `direction` is 1, or less, if it is -1. */
export function resizedType(dice: SeededRandom, column: Column, direction: 1 | -1): string | undefined {
  const { family, size, labels } = column;
  const type = column.type.toUpperCase();
  const sign = column.isUnsigned ? ' UNSIGNED' : '';
  const grows = direction > 0;
  const ladder = [INTEGERS, TEXTS, BLOBS].find((types) => types.includes(type));
  if (ladder) {
    const next = ladder[ladder.indexOf(type) + direction * (1 + dice.below(2))];
    if (!next && !grows && family === 'text') return expand(dice, 'VARCHAR({4|255})');
    return next && `${next}${sign}`;
  }
  if (family === 'text' || family === 'binary') {
    if (grows && dice.oneIn(4)) return family === 'text' ? 'TEXT' : 'BLOB';
    const name = grows && dice.oneIn(2) ? type.replace(/^(?:VAR)?/, 'VAR') : type;
    return `${name}(${grows ? size + dice.pick([1, 20, 100]) : dice.pick([2, Math.ceil(size / 2)])})`;
  }
  if (family === 'decimal') {
    const [digits, places] = dice
      .pick([
        [2, 0],
        [2, 2],
        [3, 1],
        [0, -1],
      ])
      .map((step) => step * direction);
    return `DECIMAL(${size + digits},${Math.max(0, column.scale + places)})${sign}`;
  }
  if (family === 'float') return grows ? 'DOUBLE' : 'FLOAT(7,1)';
  if (family === 'double') return grows ? 'DOUBLE' : expand(dice, '{FLOAT|DOUBLE(12,1)}');
  if (family === 'bit') return `BIT(${grows ? 64 : 1})`;
  if (family.includes('time')) return grows ? `${type}(6)` : expand(dice, `${type}[(1)]`);
  if (family !== 'enum' && family !== 'set') return undefined;
  const added = `x${labels.length}`;
  const changed = grows
    ? dice.pick([
        [...labels, added],
        [...labels, added],
        [added, ...labels],
      ])
    : dice.pick([labels.slice(1), labels.toReversed(), labels.map((label) => label.toUpperCase())]);
  return `${type}(${changed.map(quotedText)})`;
}
