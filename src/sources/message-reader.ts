import { ByteReader } from '../core/byte-reader.js';
import { decodeText, decodeUtf8, isUtf8Charset } from './charsets.js';

/** Reads the parts of a vendor's message that the kernel leaves to its host. `to` defaults to the reader's position. */
export class MessageReader extends ByteReader {
  constructor(buffer: Buffer, position = 0) {
    super(buffer);
    this.position = position;
  }

  /** Use this for digits and dates, which the caller validates. */
  latin1(from: number, to = this.position): string {
    return this.buffer.toString('latin1', from, to);
  }

  utf8(from: number, to = this.position): string {
    return decodeUtf8(this.buffer, from, to);
  }

  textIn(charset: string, from: number, to = this.position): string {
    return isUtf8Charset(charset) ? this.utf8(from, to) : decodeText(this.buffer.subarray(from, to), charset);
  }
}
