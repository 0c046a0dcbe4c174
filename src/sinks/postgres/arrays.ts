// A `text[]` in PostgreSQL's binary form has a size before each value. So we escape nothing, and the server parses nothing.
import { StatementBytes } from '../mirror/target/statement-bytes.js';
import type { RowValues, Value, ValueWriter } from '../mirror/target/statement-rows.js';

const TEXT_OID = 25;
const WORD_BYTES = 4;
const NULL_SIZE = -1;
const USUAL_VALUE_BYTES = 24;

/** Returns one parameter for each column. */
export function textArrays(rows: RowValues, width: number): Buffer[] {
  const writers = Array.from({ length: width }, () => new ArrayWriter(rows.count));
  // A row's cells lie together in memory, so it is much quicker to go row by row.
  for (let row = 0; row < rows.count; row++)
    for (let column = 0; column < width; column++) rows.write(row, column, writers[column] as ArrayWriter);
  return writers.map(({ bytes, size }) => bytes.subarray(0, size));
}

class ArrayWriter extends StatementBytes implements ValueWriter {
  constructor(count: number) {
    super((count + 1) * USUAL_VALUE_BYTES);
    const [dimensions, mayHaveNulls, firstIndex] = [1, 1, 1];
    for (const word of [dimensions, mayHaveNulls, TEXT_OID, count, firstIndex]) this.addWord(word);
  }

  value(value: Value): void {
    const at = this.size;
    this.addWord(NULL_SIZE);
    if (value === null) return;
    this.addText(value);
    this.setWord(at, this.size - at - WORD_BYTES);
  }

  verbatim(bytes: Buffer, from: number, to: number): void {
    this.addWord(to - from);
    this.addBytes(bytes, from, to);
  }

  private addWord(word: number): void {
    this.reserve(WORD_BYTES);
    this.setWord(this.size, word);
    this.size += WORD_BYTES;
  }

  private setWord(at: number, word: number): void {
    const { bytes } = this;
    bytes[at] = word >> 24;
    bytes[at + 1] = word >> 16;
    bytes[at + 2] = word >> 8;
    bytes[at + 3] = word;
  }
}
