import type { Cell } from '../core/change.js';
import { Words } from '../core/words.js';
import type { Slab } from '../kernel/row-store.js';

/** For longer text, the runtime's own encoder is faster. */
const SHORT_TEXT = 160;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const ZERO = 0x30;
const LETTER_A = 0x61;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

export function literal(text: string): Words {
  return new Words(Buffer.from(text));
}

/** Writes the same JSON as `JSON.stringify`, straight into bytes. Joining strings and encoding them is slower. */
export class JsonWriter {
  length = 0;
  private buffer: Buffer;
  private view: DataView;

  constructor(capacity: number) {
    this.buffer = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.buffer.buffer);
  }

  /** The result is valid until more is written. */
  get bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  toString(): string {
    return this.buffer.toString('utf8', 0, this.length);
  }

  /** Writes one ASCII character, given by its code. */
  char(code: number): void {
    this.reserve(1);
    this.buffer[this.length++] = code;
  }

  literal({ words, length }: Words): void {
    this.reserve(length + 3);
    const { view, length: at } = this;
    for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i] as number, true);
    this.length = at + length;
  }

  /** Copies JSON that the kernel has written. */
  copy(slab: Slab, from: number, size: number): void {
    this.reserve(size + 3);
    const { view, length: at } = this;
    const source = slab.view;
    if (size > SHORT_TEXT) slab.bytes.copy(this.buffer, at, from, from + size);
    else for (let i = 0; i < size; i += 4) view.setInt32(at + i, source.getInt32(from + i, true), true);
    this.length = at + size;
  }

  /** Replaces one ASCII character that has been written. */
  overwrite(at: number, code: number): void {
    this.buffer[at] = code;
  }

  /** Puts braces around the members written since `start`. Each member must begin with a comma. */
  enclose(start: number): void {
    if (this.length === start) this.char(OPEN_BRACE);
    else this.buffer[start] = OPEN_BRACE;
    this.char(CLOSE_BRACE);
  }

  /** Writes the text as it is, with no quotes or escapes. */
  text(text: string): void {
    this.reserve(text.length > 65_536 ? Buffer.byteLength(text) : 3 * text.length);
    this.length += this.buffer.write(text, this.length);
  }

  /** Unlike `JSON.stringify`, it keeps the sign of a zero. */
  cell(cell: Exclude<Cell, undefined>): void {
    if (typeof cell === 'string') this.string(cell);
    else if (cell === null) this.literal(NULL);
    else if (typeof cell === 'number' && cell >>> 0 === cell && 1 / cell > 0) this.digits(cell, 1);
    else this.ascii(Object.is(cell, -0) ? '-0' : JSON.stringify(cell));
  }

  string(text: string): void {
    const { length } = text;
    if (length > SHORT_TEXT || !this.shortString(text, length)) this.text(JSON.stringify(text));
  }

  /** Writes a non-negative integer, padded with zeros to `width`. */
  digits(value: number, width: number): void {
    if (value > 0x7fffffff) {
      this.digits(Math.floor(value / 1e9), width - 9);
      this.digits(value % 1e9, 9);
      return;
    }
    let count = 1;
    for (let rest = value | 0; rest >= 10; rest = (rest / 10) | 0) count++;
    if (count < width) count = width;
    this.reserve(count);
    const { buffer, length: start } = this;
    let at = start + count;
    this.length = at;
    for (let rest = value | 0; rest > 0; rest = (rest / 10) | 0) buffer[--at] = ZERO + (rest % 10);
    while (at > start) buffer[--at] = ZERO;
  }

  /** Writes a non-negative integer as `toString(36)` does. */
  base36(value: number): void {
    // The last five digits are worked out as a small integer, which is much quicker.
    const high = Math.floor(value / 36 ** 5);
    let rest = (value - high * 36 ** 5) | 0;
    if (high > 0) this.base36(high);
    let count = high > 0 ? 5 : 1;
    for (let left = rest; high === 0 && left >= 36; left = (left / 36) | 0) count++;
    this.reserve(count);
    const { buffer, length: start } = this;
    this.length = start + count;
    for (let at = start + count - 1; at >= start; at--, rest = (rest / 36) | 0) {
      buffer[at] = (rest % 36) + (rest % 36 < 10 ? ZERO : LETTER_A - 10);
    }
  }

  private ascii(text: string): void {
    for (let i = 0; i < text.length; i++) this.char(text.charCodeAt(i));
  }

  /** Writes nothing and returns false if the text has a control character or a surrogate. */
  private shortString(text: string, length: number): boolean {
    this.reserve(3 * length + 2);
    const { buffer } = this;
    let at = this.length;
    buffer[at++] = QUOTE;
    for (let i = 0; i < length; i++) {
      // V8 has many internal kinds of string, so `text.charCodeAt` would be looked up again for each character.
      const code = String.prototype.charCodeAt.call(text, i);
      if (code < 0x80) {
        if (code < 0x20) return false;
        if (code === QUOTE || code === BACKSLASH) buffer[at++] = BACKSLASH;
        buffer[at++] = code;
        continue;
      }
      if (code >> 11 === 0xd800 >> 11) return false;
      if (code < 0x800) buffer[at++] = 0xc0 | (code >> 6);
      else {
        buffer[at++] = 0xe0 | (code >> 12);
        buffer[at++] = 0x80 | ((code >> 6) & 0x3f);
      }
      buffer[at++] = 0x80 | (code & 0x3f);
    }
    buffer[at++] = QUOTE;
    this.length = at;
    return true;
  }

  private reserve(bytes: number): void {
    if (this.length + bytes > this.buffer.length) this.grow(bytes);
  }

  private grow(bytes: number): void {
    const larger = Buffer.allocUnsafeSlow(this.length + Math.max(bytes + 4096, this.length >> 1));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
    this.view = new DataView(larger.buffer);
  }
}

const NULL = literal('null');
const SCRATCH_BYTES = 64 * 1024;
let scratch: JsonWriter | undefined;

/** Returns the text that `write` writes. */
export function textOf(write: (out: JsonWriter) => void): string {
  const out = scratch ?? new JsonWriter(SCRATCH_BYTES);
  out.length = 0;
  write(out);
  // A writer that has grown is dropped, to free its memory.
  scratch = out.length > SCRATCH_BYTES ? undefined : out;
  return out.toString();
}
