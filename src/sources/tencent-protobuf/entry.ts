import type { LogFile } from '../../core/messages.js';
import { kernel } from '../../kernel/kernel.js';
import { Double, Span, Word } from '../../kernel/layout.js';
import { lenientSpanText, numberOf, spanBytes, spanText } from '../spans.js';
import { ProtoReader } from './proto-reader.js';

export const NO_FILE: LogFile = { engine: undefined, prefix: null, suffix: '' };

/**
 * Goes through the entries of the kernel's input, and describes the present one. Entries repeat their file's name and
 * their GTID, so those are decoded only when the kernel has seen them change. Bytes that are not UTF-8 are replaced.
 */
class Entry {
  file = NO_FILE;
  gtid: string | null = null;
  private mayBeInvalid = { fileName: false, gtid: false };
  private end = 0;

  begin(bytes: Buffer, from: number, to: number): void {
    const at = kernel.place(bytes, from, to);
    kernel.calls.beginInput(at, to - from);
    this.end = 0;
  }

  /** Moves on to the next entry, and answers whether there is one. */
  next(): boolean {
    this.end = kernel.calls.readProtoEntry(this.end);
    if (this.end < 0) return false;
    if (kernel.words[Word.HAS_NEW_FILE_NAME]) {
      const name = lenientSpanText(Span.FILE_NAME);
      this.file = name ? { engine: undefined, prefix: `${name}:`, suffix: '' } : NO_FILE;
      this.mayBeInvalid.fileName = name.includes('\ufffd');
    }
    if (kernel.words[Word.HAS_NEW_GTID]) {
      const gtid = lenientSpanText(Span.GTID);
      this.gtid = gtid || null;
      this.mayBeInvalid.gtid = gtid.includes('\ufffd');
    }
    return true;
  }

  /** Throws if bytes have been replaced. */
  requireValidTexts(): void {
    if (this.mayBeInvalid.gtid) spanText(Span.GTID);
    if (this.mayBeInvalid.fileName) spanText(Span.FILE_NAME);
  }

  get sourceType(): number {
    return kernel.words[Word.SOURCE_TYPE] as number;
  }

  get messageType(): number {
    return kernel.words[Word.MESSAGE_TYPE] as number;
  }

  get timestamp(): number {
    return numberOf(Double.TIME);
  }

  /** It is 0 if the entry lacks it. */
  get serverId(): number {
    return Math.max(0, numberOf(Double.SERVER_ID));
  }

  get position(): number | bigint {
    const value = Math.max(0, numberOf(Double.POSITION));
    return value <= Number.MAX_SAFE_INTEGER ? value : new ProtoReader(spanBytes(Span.POSITION)).uint64();
  }
}

/** The kernel compares each entry with the last that it has read, so all decoders share this one. */
export const entry: Entry = new Entry();
