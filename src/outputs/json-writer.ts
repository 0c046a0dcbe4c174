import type { Cell } from '../core/change.js';
import { isLongText, quotedPieces } from '../core/long-text.js';
import { TextMemory } from '../kernel/text-memory.js';

/** For longer text, the runtime's own encoder is faster. */
const SHORT_TEXT = 160;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Holds text that is written often. It is copied eight bytes at a time, as doubles. No UTF-8 has the bytes of a NaN. */
export interface Literal {
  readonly doubles: readonly number[];
  readonly size: number;
}

export function literal(text: string): Literal {
  const size = Buffer.byteLength(text);
  const padded = Buffer.alloc((size + 7) & ~7);
  padded.write(text);
  const doubles: number[] = [];
  for (let at = 0; at < size; at += 8) doubles.push(padded.readDoubleLE(at));
  return { doubles, size };
}

/** Writes the same JSON as `JSON.stringify`, straight into bytes. Joining strings and encoding them is slower. */
export class JsonWriter extends TextMemory {
  /** Writes one ASCII character, given by its code. */
  char(code: number): void {
    this.reserve(1);
    this.bytes[this.length++] = code;
  }

  literal({ doubles, size }: Literal): void {
    this.reserve(size);
    const { view, length: at } = this;
    for (let i = 0; i < doubles.length; i++) view.setFloat64(at + 8 * i, doubles[i] as number, true);
    this.length = at + size;
  }

  /** Writes bytes that are JSON already. */
  copy(source: Buffer, from: number, size: number): void {
    this.reserve(size);
    this.length += source.copy(this.bytes, this.length, from, from + size);
  }

  /** Writes the text as it is, with no quotes or escapes. */
  text(text: string): void {
    this.reserve(text.length > 65_536 ? Buffer.byteLength(text) : 3 * text.length);
    this.length += this.bytes.write(text, this.length);
  }

  /** Unlike `JSON.stringify`, it keeps the sign of a zero. */
  cell(cell: Exclude<Cell, undefined>): void {
    if (typeof cell === 'string') this.string(cell);
    else if (cell === null) this.literal(NULL);
    else if (Number.isSafeInteger(cell) && cell !== 0) this.ascii(String(cell));
    else this.ascii(Object.is(cell, -0) ? '-0' : JSON.stringify(cell));
  }

  string(text: string): void {
    const { length } = text;
    if (isLongText(text)) for (const piece of quotedPieces(text)) this.text(piece);
    else if (length > SHORT_TEXT || !this.shortString(text, length)) this.text(JSON.stringify(text));
  }

  private ascii(text: string): void {
    for (let i = 0; i < text.length; i++) this.char(text.charCodeAt(i));
  }

  /** Writes nothing and returns false if the text has a control character or a surrogate. */
  private shortString(text: string, length: number): boolean {
    this.reserve(3 * length + 2);
    const { bytes: buffer } = this;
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
}

const NULL = literal('null');

/** All writing is synchronous, so one writer serves the whole process. */
const writer = new JsonWriter();

/** Returns the text that `write` writes. It may be called within another `write`. */
export function textOf(write: (out: JsonWriter) => void): string {
  const start = writer.length;
  try {
    write(writer);
    return writer.bytes.toString('utf8', start, writer.length);
  } finally {
    writer.truncate(start);
  }
}

/** Returns the bytes that `write` writes. They are put into `spare` if they fit there. */
export function bytesOf(write: (out: JsonWriter) => void, spare?: Buffer): Buffer {
  try {
    write(writer);
    return writer.copyOut(spare);
  } finally {
    writer.truncate(0);
  }
}
