/** Up to here, a loop is quicker than a call into Node. */
const SHORT_BYTES = 64;
const MOST_BYTES_A_UNIT = 3;
/** A text this long is measured, since room for its worst case would waste much memory. */
const LONG_TEXT = 65_536;

/** Collects the bytes of a statement or of its parameters. */
export class StatementBytes {
  bytes: Buffer;
  size = 0;

  constructor(expectedSize: number) {
    this.bytes = Buffer.allocUnsafe(expectedSize);
  }

  /** Makes room for so many more bytes. */
  reserve(more: number): void {
    const needed = this.size + more;
    if (needed <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(needed + this.bytes.length);
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
  }

  addByte(byte: number): void {
    this.reserve(1);
    this.bytes[this.size++] = byte;
  }

  addBytes(source: Buffer, from: number, to: number): void {
    this.reserve(to - from);
    const { bytes } = this;
    let { size } = this;
    if (to - from > SHORT_BYTES) size += source.copy(bytes, size, from, to);
    else for (let at = from; at < to; at++) bytes[size++] = source[at] as number;
    this.size = size;
  }

  addText(text: string): void {
    this.reserve(text.length < LONG_TEXT ? MOST_BYTES_A_UNIT * text.length : Buffer.byteLength(text));
    if (text.length > SHORT_BYTES || !this.addAscii(text)) this.size += this.bytes.write(text, this.size);
  }

  /** Adds nothing, and answers false, if the text is not ASCII. */
  private addAscii(text: string): boolean {
    const { bytes, size } = this;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > 0x7f) return false;
      bytes[size + at] = code;
    }
    this.size += text.length;
    return true;
  }
}
