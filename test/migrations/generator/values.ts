// Literals for a column: mostly ordinary ones, and often those at the edges of its type.
import type { SeededRandom } from '../../../src/sandbox/seeded-random.js';
import type { Column } from '../catalog.js';

type Kind = Pick<Column, 'type' | 'family' | 'size' | 'scale' | 'labels' | 'isUnsigned' | 'charset'>;

/** PostgreSQL cannot hold a zero date or U+0000, and each ends a mirror there, so one value in this many is such. */
const UNHOLDABLE_ODDS = 150;
const INTEGER_BITS = { tinyint: 8n, smallint: 16n, mediumint: 24n, int: 32n, bigint: 64n };
const ASCII = [
  'north',
  'North',
  'a',
  '',
  'pad  ',
  ' lead',
  "o'k",
  '12',
  '007',
  '1.50',
  '-3',
  '2024-05-06',
  'new',
  'NULL',
];
const RARE_ASCII = ['C:\\new\\t', '100%_', 'say "hi"', 'a,b', '{"b":1, "a":2}', '/* x */', 'long '.repeat(60)];
const BEYOND_ASCII = [
  [/^(?:utf8mb4|utf16|utf32)/, ['货架', 'é', '😀', 'Ünï €', 'Я']],
  [/^(?:utf8|ucs2)/, ['货架', 'é', 'Я']],
  [/^(?:gb|big5|sjis|ujis)/, ['中文', '北京']],
  [/^latin1/, ['é', '€ ñ']],
  [/^cp1251/, ['Я']],
] as const;
const JSON_TEXTS = [
  '{"b":1,"a":[true,null]}',
  '[]',
  '{}',
  '"text"',
  '12',
  'null',
  '{"n": 9007199254740993}',
  '[1.5, "货"]',
];
const SHAPES = {
  point: 'POINT(1 2.5)',
  linestring: 'LINESTRING(0 0,1 1)',
  polygon: 'POLYGON((0 0,1 0,1 1,0 0))',
  multipoint: 'MULTIPOINT(0 0,1 1)',
  multilinestring: 'MULTILINESTRING((0 0,1 1))',
  multipolygon: 'MULTIPOLYGON(((0 0,1 0,1 1,0 0)))',
};

export const quotedText = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export function literalFor(dice: SeededRandom, kind: Kind): string {
  const { type, size, labels } = kind;
  switch (kind.family) {
    case 'integer':
      return integer(dice, kind);
    case 'decimal':
      return decimal(dice, kind);
    case 'float':
    case 'double':
      if (size !== undefined) return decimal(dice, kind);
      return dice.pick([
        '0',
        '1.1',
        '2.5',
        '0.1',
        '1234.5678',
        '16777217',
        '1e-7',
        type === 'float' ? '3e38' : '1.7e308',
      ]);
    case 'bit':
      return dice.pick(["b'0'", "b'1'", '1', `b'${'1'.repeat(size ?? 1)}'`]);
    case 'year':
      return dice.pick(['2024', '1901', '2155', '0', "'69'", '70']);
    case 'date':
      return `'${day(dice)}'`;
    case 'time':
      return `'${dice.pick(['12:34:56', '00:00:00', '-01:02:03', '838:59:58', '23:59:59'])}${fraction(dice)}'`;
    case 'datetime':
      return `'${day(dice)} ${dice.pick(['00:00:00', '12:34:56', '23:59:59'])}${fraction(dice)}'`;
    case 'timestamp':
      if (dice.oneIn(UNHOLDABLE_ODDS)) return "'0000-00-00 00:00:00'";
      return `'${dice.pick(['2024-05-06 07:08:09', '1970-01-02 00:00:00', '2038-01-17 23:59:59'])}${fraction(dice)}'`;
    case 'enum':
      return quotedText(dice.pick(labels));
    case 'set':
      return quotedText(dice.pickSome(labels, dice.below(3)).join());
    case 'json':
      return quotedText(dice.pick(JSON_TEXTS));
    case 'binary':
      return `x'${dice.pick(['', '61', '616263', '00', 'ff00fe', '6120', 'e8b4a7']).slice(0, 2 * (size ?? 9))}'`;
    case 'geometry':
      return `ST_GeomFromText('${SHAPES[type] ?? 'GEOMETRYCOLLECTION(POINT(1 2))'}')`;
    default:
      return text(dice, kind);
  }
}

function integer(dice: SeededRandom, { type, isUnsigned }: Kind): string {
  if (!dice.oneIn(4)) return String(dice.below(100));
  const count = 2n ** INTEGER_BITS[type];
  return String(dice.pick(isUnsigned ? [0n, count / 2n, count - 1n] : [0n, -1n, -count / 2n, count / 2n - 1n]));
}

function decimal(dice: SeededRandom, { size = 10, scale, isUnsigned }: Kind): string {
  const places = scale || 0;
  const largest = `${'9'.repeat(size - places) || '0'}${places ? `.${'9'.repeat(places)}` : ''}`;
  const ordinary = size > places ? ['0', '1', '1.5', '7.256', '2.50'] : ['0', '0.5', '0.256'];
  const value = dice.oneIn(6) ? largest : dice.pick(ordinary);
  return !isUnsigned && dice.oneIn(5) ? `-${value}` : value;
}

function day(dice: SeededRandom): string {
  if (dice.oneIn(UNHOLDABLE_ODDS)) return dice.pick(['0000-00-00', '2024-02-30', '2024-00-15']);
  return dice.pick(['2024-05-06', '2024-02-29', '1999-12-31', '2031-01-01', '1000-01-01', '9999-12-30']);
}

function fraction(dice: SeededRandom): string {
  return dice.pick(['', '', '', '.5', '.123', '.999999', '.000001']);
}

function text(dice: SeededRandom, { size, charset = 'utf8mb4' }: Kind): string {
  if (dice.oneIn(UNHOLDABLE_ODDS)) return "'a\\0'";
  const beyond = BEYOND_ASCII.find(([pattern]) => pattern.test(charset))?.[1] ?? ASCII;
  const whole = dice.pick(dice.pick([ASCII, ASCII, ASCII, beyond, beyond, RARE_ASCII]));
  const cut = [...whole].slice(0, size).join('');
  // A last backslash would escape the closing quote.
  return quotedText(cut.replace(/\\$/, '/'));
}
