import { ByteReader } from '../core/byte-reader.js';
import { MAX_COLUMNS } from '../core/limits.js';
import { recurringText } from '../core/recurring-text.js';
import { viewOf, type Words } from '../core/words.js';
import { decodeText, decodeUtf8, isUtf8Charset } from './charsets.js';

/** Each call to the runtime's decoder has a fixed cost, so short ASCII values are sliced from one longer string. */
const WINDOW_BYTES = 1024;
const SHORT_BYTES = 128;
const LONG_BYTES = 512;
/** Holds the start and end of each cell of the image that was read last. */
const cellSpans = new Int32Array(2 * MAX_COLUMNS);

/** Reads the text in a vendor's message. `to` defaults to the reader's position. */
export class MessageReader extends ByteReader {
  private readonly view = viewOf(this.buffer);
  private window = '';
  private windowFrom = 0;

  /** Skips `expected` if those bytes come next, before `end`. */
  skipIfNext(expected: Words, end = this.buffer.length): boolean {
    const { position } = this;
    const isNext = position + expected.length <= end && expected.areAt(this.view, this.buffer.byteOffset + position);
    if (isNext) this.position += expected.length;
    return isNext;
  }

  /** Notes that the column's value ran from `from` to the reader's position. */
  noteCell(column: number, from: number): void {
    cellSpans[2 * column] = from;
    cellSpans[2 * column + 1] = this.position;
  }

  /** Skips the next value if it has the bytes noted for the column. An update leaves most values unchanged. */
  skipIfSameCell(column: number): boolean {
    const { buffer, view, position } = this;
    const from = cellSpans[2 * column] as number;
    const to = cellSpans[2 * column + 1] as number;
    const length = to - from;
    if (position + length > buffer.length) return false;
    const earlier = buffer.byteOffset + from;
    const later = buffer.byteOffset + position;
    if (length > LONG_BYTES) {
      if (buffer.compare(buffer, from, to, position, position + length) !== 0) return false;
    } else {
      let at = 0;
      for (; at <= length - 4; at += 4)
        if (view.getInt32(earlier + at, true) !== view.getInt32(later + at, true)) return false;
      for (; at < length; at++) if (buffer[from + at] !== buffer[position + at]) return false;
    }
    this.position = position + length;
    return true;
  }

  /** Use this for digits and dates, which the caller validates. */
  latin1(from: number, to = this.position): string {
    if (to - from > SHORT_BYTES) return this.buffer.toString('latin1', from, to);
    if (from < this.windowFrom || to > this.windowFrom + this.window.length) {
      this.window = this.buffer.toString('latin1', from, from + WINDOW_BYTES);
      this.windowFrom = from;
    }
    return this.window.slice(from - this.windowFrom, to - this.windowFrom);
  }

  utf8(from: number, to = this.position): string {
    return this.isShortAscii(from, to) ? this.latin1(from, to) : decodeUtf8(this.buffer, from, to);
  }

  /** Reads valid text as `utf8` does, but replaces other bytes and never halts. Use it where no value depends on it. */
  lenientUtf8(from: number, to = this.position): string {
    return this.isShortAscii(from, to) ? this.latin1(from, to) : this.buffer.toString('utf8', from, to);
  }

  /** Reads UTF-8 that many messages repeat, through a cache. */
  recurring(from: number, to = this.position): string {
    return recurringText(this.buffer, from, to, this.view) ?? decodeUtf8(this.buffer, from, to);
  }

  textIn(charset: string, from: number, to = this.position): string {
    return isUtf8Charset(charset) ? this.utf8(from, to) : decodeText(this.buffer.subarray(from, to), charset);
  }

  private isShortAscii(from: number, to: number): boolean {
    if (to - from > SHORT_BYTES) return false;
    const { buffer } = this;
    let bits = 0;
    for (let at = from; at < to; at++) bits |= buffer[at] as number;
    return bits < 0x80;
  }
}
