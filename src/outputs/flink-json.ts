// Writes rows exactly as Flink's JSON formats do. A Kafka key that differed by one byte would go to another partition
// than the Flink job's key, and would not replace its record.

import type { Cell, ColumnType } from '../core/change.js';
import { javaNumber } from '../core/floats.js';
import type { Value } from './json-parts.js';

export const FLINK_FORMATS = ['json', 'debezium-json', 'canal-json'] as const;
export type FlinkFormat = (typeof FLINK_FORMATS)[number];

interface JsonStyle {
  readonly timestamps?: 'sql' | 'iso-8601';
  readonly plainDecimals?: boolean;
  readonly omitNulls?: boolean;
}

interface Field {
  readonly name: string;
  readonly type: ColumnType;
  /** This is the field's index in the row. */
  readonly at: number;
}

/** Makes the writer of a JSON object of `fields`. An absent cell is left out. */
export function flinkObject(fields: readonly Field[], style: JsonStyle): (cells: readonly Cell[]) => string {
  const labels = fields.map(({ name }) => `${stringText(name)}:`);
  return (cells) => {
    let text = '';
    fields.forEach(({ type, at }, index) => {
      const cell = cells[at];
      if (cell === undefined || (cell === null && style.omitNulls)) return;
      text += `${text && ','}${labels[index]}${cell === null ? 'null' : valueText(cell, type, style)}`;
    });
    return `{${text}}`;
  };
}

/** Flink writes an update as a delete and an insert, so its envelopes have only those two operations. */
export function flinkEnvelope(format: FlinkFormat, row: string, isRemoved: boolean, { omitNulls }: JsonStyle): string {
  if (format === 'json') return row;
  if (format === 'canal-json') return `{"data":[${row}],"type":"${isRemoved ? 'DELETE' : 'INSERT'}"}`;
  return isRemoved
    ? `{"before":${row},${omitNulls ? '' : '"after":null,'}"op":"d"}`
    : `{${omitNulls ? '' : '"before":null,'}"after":${row},"op":"c"}`;
}

function valueText(cell: Value, type: ColumnType, { timestamps, plainDecimals }: JsonStyle): string {
  if (typeof cell === 'number' && (type === 'float' || type === 'double'))
    return Number.isFinite(cell) ? javaNumber(cell, type) : `"${cell}"`;
  if (typeof cell !== 'string') return String(cell);
  switch (type) {
    case 'bigint':
    case 'bit':
    case 'decimal':
      if (!/^-?\d+(?:\.\d+)?$/.test(cell)) return stringText(cell);
      return type === 'decimal' && !plainDecimals ? strippedDecimal(cell) : cell;
    case 'time':
    case 'datetime':
    case 'timestamp': {
      const text = cell.replace(/(\.\d*?)0*(?=Z?$)/, (_, fraction: string) => (fraction === '.' ? '' : fraction));
      return stringText(timestamps === 'iso-8601' ? text : text.replace('T', ' '));
    }
    default:
      return stringText(cell);
  }
}

/** Formats like Java's `stripTrailingZeros().toString()`, which writes 100.00 as `1E+2`. */
function strippedDecimal(text: string): string {
  const [whole = '', fraction = ''] = text.replace('-', '').split('.');
  const unscaled = (whole + fraction).replace(/^0+/, '');
  const digits = unscaled.replace(/0+$/, '');
  if (digits === '') return '0';
  const sign = text.startsWith('-') ? '-' : '';
  const scale = fraction.length - (unscaled.length - digits.length);
  const exponent = digits.length - 1 - scale;
  if (scale >= 0 && exponent >= -6) return `${sign}${whole}${scale > 0 ? `.${fraction.slice(0, scale)}` : ''}`;
  return `${sign}${digits[0]}${digits.length > 1 ? `.${digits.slice(1)}` : ''}E${exponent > 0 ? '+' : ''}${exponent}`;
}

/** Jackson writes its escapes in upper case, and escapes both halves of a surrogate pair. */
function stringText(text: string): string {
  return JSON.stringify(text).replace(/\\(?:u(.{4})|.)|[\ud800-\udfff]/g, (match, code?: string) => {
    const digits = match.length === 1 ? match.charCodeAt(0).toString(16) : code;
    return digits === undefined ? match : `\\u${digits.toUpperCase()}`;
  });
}
