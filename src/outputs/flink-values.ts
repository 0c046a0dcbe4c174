// Formats values as Java prints them, which is what Flink's `print` connector writes.

import type { Cell, ColumnType } from '../core/change.js';
import { javaNumber } from '../core/floats.js';
import { isImpossibleDate } from './dates.js';

const TIME_OF_DAY = /^(?:[01]\d|2[0-3]):/;

/** The result has no quotes or escapes. A date or time that Java cannot hold keeps its native text. */
export function flinkValue(cell: Cell, type: ColumnType): string {
  if (cell === null || cell === undefined) return 'null';
  if (typeof cell === 'boolean') return String(cell);
  if (typeof cell === 'number') return type === 'float' || type === 'double' ? javaNumber(cell, type) : String(cell);
  if (isImpossibleDate(cell, type)) return cell;
  switch (type) {
    case 'binary':
    case 'geometry':
      return `[${Int8Array.from(Buffer.from(cell, 'base64')).join(', ')}]`;
    case 'time':
      return TIME_OF_DAY.test(cell) ? localTime(cell) : cell;
    case 'datetime':
      return cell.slice(0, 11) + localTime(cell.slice(11));
    case 'timestamp':
      return `${inThousands(cell.slice(0, -1))}Z`;
    default:
      return cell;
  }
}

function localTime(time: string): string {
  return inThousands(time).replace(/^(\d\d:\d\d):00$/, '$1');
}

/** A fraction of a second has 3, 6 or 9 digits. */
function inThousands(text: string): string {
  return text.replace(/\.(\d*?)0*$/, (_, digits: string) =>
    digits ? `.${digits.padEnd(Math.ceil(digits.length / 3) * 3, '0')}` : '',
  );
}
