// Column types, and random SQL literals for them that lean towards each type's edges.

/** Each has characters whose bytes trip a careless reader, such as a second byte that is a backslash. */
const ALPHABETS = {
  ...{ utf8mb4: '订单🎁é\u0301\uFEFF\u2028\uFFFD\u{10FFFF}', utf8mb3: '订单ßİ\uFEFF', ascii: '$?`' },
  ...{ ucs2: '订é\uFEFF', utf16: '单🎁\uFEFF', utf16le: '单🎁\uFEFF', utf32: '单🎁\uFEFF' },
  ...{ gbk: '订单乗淺', gb2312: '订单啊', big5: '許功蓋', sjis: '表ソｱ能', ujis: '日本ｱ', euckr: '한글' },
  ...{ latin1: '€éÿŒ™\u00A0', latin2: 'Łőž', cp1251: 'Яё№', koi8r: 'Яё╬' },
};
const COMMON = 'aAbz09 \'"%_,;{}\n\t\r';
const WORDS = ['', ' ', 'a', 'A', 'a ', 'NULL', 'null', '0', '1e3', "'; --", '{"a",b}', '$1 ?'];
const INTEGER_BITS = { tinyint: 8n, smallint: 16n, mediumint: 24n, int: 32n, bigint: 64n };
const FLOATS = ['0', '1.1', '-0.1', '16777217', '3.4028234e38', '-1.1754944e-38', '1e-45', '1e6', '0.00009'];
const DOUBLES = [
  '0',
  '0.1',
  '1.7976931348623157e308',
  '-2.2250738585072014e-308',
  '5e-324',
  '1e21',
  '9007199254740993',
];
const JSONS = ['null', '[]', '"\\u00e9"', '{"n": 12345678901234567890123, "n": 1.10}', ' { "订": [1e400, "🎁\\n"] } '];
const DATES = ['0001-01-01', '1000-01-01', '1582-10-10', '1969-12-31', '2024-02-29', '9999-12-31'];
const IMPOSSIBLE_DATES = ['0000-00-00', '2026-00-00', '2026-02-30'];
const SHAPES = {
  point: 'POINT(# #)',
  linestring: 'LINESTRING(0 0,# #)',
  polygon: 'POLYGON((0 0,# 0,0 #,0 0))',
  multipoint: 'MULTIPOINT(# #,1 1)',
  multilinestring: 'MULTILINESTRING((0 0,# #))',
  multipolygon: 'MULTIPOLYGON(((0 0,# 0,0 #,0 0)))',
  geometrycollection: 'GEOMETRYCOLLECTION(POINT(# #))',
  geometry: 'POINT(# -1.5)',
};

export const TYPES = [
  ...Object.keys(INTEGER_BITS).flatMap((type) => [type, `${type} unsigned`]),
  ...['tinyint(1)', 'int(6) unsigned zerofill', 'bit(1)', 'bit(11)', 'bit(64)', 'year', 'float', 'double'],
  ...['decimal(10,0)', 'decimal(5,2)', 'decimal(20,6) unsigned', 'decimal(30,30)', 'decimal(65,30)', 'decimal(65,0)'],
  ...['date', 'time', 'time(1)', 'time(4)', 'time(6)', 'datetime', 'datetime(3)', 'datetime(6)'],
  ...['timestamp', 'timestamp(2)', 'timestamp(6)', 'char(8)', 'varchar(300)', 'tinytext', 'text', 'mediumtext'],
  ...['longtext', 'json', 'binary(4)', 'varbinary(20)', 'tinyblob', 'blob', 'mediumblob', 'longblob'],
  ...["enum('new','it''s','已付','2')", "set('p','q r','丙')", 'char(6) CHARSET gbk', 'text CHARSET latin1'],
  ...Object.keys(ALPHABETS).map((charset) => `varchar(24) CHARSET ${charset}`),
  ...Object.keys(SHAPES),
];

const textLiteral = (text) => `'${text.replace(/['\\]/g, '$&$&').replaceAll('\0', '\\0')}'`;
const pad = (number, length = 2) => String(number).padStart(length, '0');

/** A key gets no value that PostgreSQL lacks, at which its mirror would rightly halt. */
export function literal(dice, column, isKey = false) {
  const { type, family, size, scale, isUnsigned, labels } = column;
  const isEdge = dice.oneIn(isKey ? 20 : 4);
  const digits = (count) => Array.from({ length: count }, () => (isEdge ? 9 : dice.below(10))).join('');
  const sign = !isUnsigned && dice.oneIn(2) ? '-' : '';
  const fraction = () => (size && !dice.oneIn(4) ? `.${dice.oneIn(4) ? pad(1, size) : digits(size)}` : '');
  const minutes = () => `${pad(dice.below(60))}:${pad(dice.below(60))}`;
  const day = () => `${1971 + dice.below(66)}-${pad(1 + dice.below(12))}-${pad(1 + dice.below(28))}`;
  const date = () => (isEdge ? dice.pick(isKey || dice.oneIn(2) ? DATES : IMPOSSIBLE_DATES) : day());
  switch (family) {
    case 'integer':
      return integer(dice, INTEGER_BITS[type], isUnsigned, isEdge);
    case 'bit':
      return integer(dice, BigInt(size), true, isEdge);
    case 'year':
      return isEdge ? dice.pick(['0', '1901', '2155']) : String(1901 + dice.below(255));
    case 'decimal':
      return `${sign}0${digits(isEdge ? size - scale : dice.below(size - scale + 1))}.${digits(dice.below(scale + 1))}`;
    case 'float':
      return isEdge ? dice.pick(FLOATS) : `${sign}${digits(1)}.${digits(8)}e${dice.below(40) - 20}`;
    case 'double':
      return isEdge ? dice.pick(DOUBLES) : `${sign}${digits(1)}.${digits(16)}e${dice.below(80) - 40}`;
    case 'date':
      return `'${date()}'`;
    case 'time':
      return `'${sign}${isEdge ? dice.pick(['838:59:59', '00:00:00', '24:00:00']) : `${dice.below(120)}:${minutes()}`}${fraction()}'`;
    case 'datetime':
      return `'${date()} ${isEdge ? dice.pick(['00:00:00', '23:59:59']) : `${dice.below(24)}:${minutes()}`}${fraction()}'`;
    case 'timestamp':
      if (isEdge && !isKey && dice.oneIn(3)) return "'0000-00-00 00:00:00'";
      // The ends of its range, in the source's zone.
      return `'${isEdge ? dice.pick(['1970-01-01 08:00:01', '2038-01-19 11:14:07']) : `${day()} ${dice.below(24)}:${minutes()}`}${fraction()}'`;
    case 'enum':
      return textLiteral(dice.pick(labels));
    case 'set':
      return textLiteral(dice.pickSome(labels, dice.below(4)).join());
    case 'json':
      return textLiteral(isEdge ? dice.pick(JSONS) : `{"id": ${dice.below(1e9)}}`);
    case 'geometry':
      return `ST_GeomFromText('${SHAPES[type].replaceAll('#', () => dice.below(900) / 8)}', ${isEdge ? 4326 : 0})`;
    case 'binary':
      return bytes(dice, column);
    default:
      return text(dice, column, isEdge, isKey);
  }
}

function integer(dice, bits, isUnsigned, isEdge) {
  const random = (BigInt(dice.below(2 ** 32)) << 32n) | BigInt(dice.below(2 ** 32));
  const pattern = isEdge
    ? dice.pick([0n, 1n, -1n, 1n << (bits - 1n), (1n << (bits - 1n)) - 1n, 2n ** 53n + 1n])
    : random;
  return String(BigInt[isUnsigned ? 'asUintN' : 'asIntN'](Number(bits), pattern));
}

/** Now and then a value is large enough to need many fragments. */
function repeated(dice, { type }, value) {
  return /^(?:medium|long)/.test(type) && dice.oneIn(400) ? `REPEAT(${value}, ${dice.below(8000)})` : value;
}

function bytes(dice, column) {
  const byte = () => pad(dice.pick([0, 0x20, 0x27, 0x5c, 0xff, dice.below(256), dice.below(256)]).toString(16));
  return repeated(dice, column, `x'${Array.from({ length: dice.below((column.size ?? 24) + 1) }, byte).join('')}'`);
}

const letters = Object.fromEntries(
  Object.entries(ALPHABETS).map(([charset, own]) => [
    charset,
    // MariaDB stores a backslash in the Japanese charsets as another character.
    [...own, ...own, ...COMMON, ...(/jis/.test(charset) ? '' : '\\')],
  ]),
);

function text(dice, column, isEdge, isKey) {
  if (isEdge && !isKey && dice.oneIn(10)) return "'a\\0b'";
  if (isEdge) return textLiteral(dice.pick(WORDS).slice(0, column.size));
  const alphabet = letters[column.charset ?? 'utf8mb4'];
  const length = 1 + dice.below(Math.min(column.size ?? 30, 30));
  return repeated(dice, column, textLiteral(Array.from({ length }, () => dice.pick(alphabet)).join('')));
}
