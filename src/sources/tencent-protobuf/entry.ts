import { kernel } from '../../kernel/kernel.js';
import { Double, Span, Word } from '../../kernel/layout.js';
import { decodeUtf8 } from '../charsets.js';
import { optionalNumber, spanBytes } from '../spans.js';
import { ProtoReader } from './proto-reader.js';

/** Every entry of a message repeats its file's name and its GTID, so each is decoded once. */
class RepeatedText {
  private from = 0;
  private size = 0;
  private text = '';
  private mayBeInvalid = false;

  constructor(
    private readonly data: Buffer,
    private readonly span: Span,
  ) {}

  /** Replaces bytes that are not UTF-8. */
  get lenient(): string {
    const from = kernel.startOf(this.span);
    const size = kernel.endOf(this.span) - from;
    if (size !== this.size || !kernel.calls.areSame(from, this.from, size)) {
      this.text = this.data.toString(undefined, from, from + size);
      this.mayBeInvalid = this.text.includes('\ufffd');
      this.from = from;
      this.size = size;
    }
    return this.text;
  }

  get strict(): string {
    const { lenient, data, from, size } = this;
    return this.mayBeInvalid ? decodeUtf8(data, from, from + size) : lenient;
  }
}

/** Goes through the entries of one message. Its getters describe the present entry, from the kernel's report. */
export class Entry {
  readonly fileName: RepeatedText;
  readonly gtid: RepeatedText;
  private end = 0;

  constructor(readonly data: Buffer) {
    kernel.load(data);
    this.fileName = new RepeatedText(data, Span.FILE_NAME);
    this.gtid = new RepeatedText(data, Span.GTID);
  }

  /** Moves on to the next entry, and answers whether there is one. */
  next(): boolean {
    this.end = kernel.calls.readProtoEntry(this.end);
    return this.end >= 0;
  }

  get sourceType(): number {
    return kernel.words[Word.SOURCE_TYPE] as number;
  }

  get messageType(): number {
    return kernel.words[Word.MESSAGE_TYPE] as number;
  }

  get timestamp(): number {
    return kernel.doubles[Double.TIME] as number;
  }

  get serverId(): number | undefined {
    return optionalNumber(Double.SERVER_ID) || undefined;
  }

  get position(): number | bigint | undefined {
    const value = optionalNumber(Double.POSITION);
    if (value === undefined || value <= Number.MAX_SAFE_INTEGER) return value;
    return new ProtoReader(spanBytes(this.data, Span.POSITION)).uint64();
  }
}
