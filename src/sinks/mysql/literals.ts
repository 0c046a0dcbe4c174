// Writes values as SQL.
import { quote } from '../../database/mysql.js';
import type { Family, Rows, TargetColumn } from '../mirror/target/dialect.js';
import { StatementBytes } from '../mirror/target/statement-bytes.js';
import type { Value, ValueWriter } from '../mirror/target/statement-rows.js';
import { isBytes } from '../mirror/target/values.js';

const NUMBERS = new Set<Family>(['integer', 'decimal', 'float', 'double', 'bit', 'boolean']);
const [QUOTE, OPEN, CLOSE, COMMA] = [0x27, 0x28, 0x29, 0x2c];
const USUAL_VALUE_BYTES = 24;

/** Numbers have been checked to be digits. In quotes, the server would compare them as doubles. */
export function literal(value: Value, { family }: Pick<TargetColumn, 'family'>): string {
  if (value === null) return 'NULL';
  if (isBytes(family)) return `FROM_BASE64('${value}')`;
  return NUMBERS.has(family) ? value : quote.text(value);
}

/** After DEFAULT, only MariaDB takes a function without brackets. */
export function defaultLiteral(value: string, column: Pick<TargetColumn, 'family'>): string {
  return isBytes(column.family) ? `x'${Buffer.from(value, 'base64').toString('hex')}'` : literal(value, column);
}

/** Writes rows as the tuples of an INSERT, with a comma after each. */
export class TupleWriter extends StatementBytes implements ValueWriter {
  private column: TargetColumn | undefined;
  private isNumber = false;
  private readonly areNumbers: readonly boolean[];

  constructor(
    private readonly source: Rows,
    usualBytes: number,
  ) {
    super(Math.min(source.rows.count * source.columns.length * USUAL_VALUE_BYTES, usualBytes));
    this.areNumbers = source.columns.map(({ family }) => NUMBERS.has(family));
  }

  addRow(row: number): void {
    const { columns, rows } = this.source;
    for (let index = 0; index < columns.length; index++) {
      this.addByte(index === 0 ? OPEN : COMMA);
      this.column = columns[index];
      this.isNumber = this.areNumbers[index] === true;
      rows.write(row, index, this);
    }
    this.addByte(CLOSE);
    this.addByte(COMMA);
  }

  /** Removes the tuples before this place, and returns them without their last comma. */
  take(end: number): string {
    const text = this.bytes.toString(undefined, 0, end - 1);
    this.bytes.copyWithin(0, end, this.size);
    this.size -= end;
    return text;
  }

  value(value: Value): void {
    this.addText(literal(value, this.column as TargetColumn));
  }

  verbatim(source: Buffer, from: number, to: number): void {
    if (this.isNumber) this.addBytes(source, from, to);
    else if (isBytes((this.column as TargetColumn).family)) this.value(source.toString('latin1', from, to));
    else this.addQuoted(source, from, to);
  }

  private addQuoted(source: Buffer, from: number, to: number): void {
    this.reserve(2 * (to - from + 1));
    const { bytes } = this;
    let { size } = this;
    bytes[size++] = QUOTE;
    for (let at = from; at < to; at++) {
      const byte = source[at] as number;
      bytes[size++] = byte;
      if (byte === QUOTE) bytes[size++] = QUOTE;
    }
    bytes[size++] = QUOTE;
    this.size = size;
  }
}
