import type { RecordView } from '../../core/broker.js';
import type { StatementSettings } from '../../core/change.js';
import { MAX_KEY_INFO_BYTES, mebibytes } from '../../core/limits.js';
import type { LogFile } from '../../core/messages.js';
import { kernel } from '../../kernel/kernel.js';
import { Double, Span, Word } from '../../kernel/layout.js';
import { Malformed } from '../faults.js';
import { hasSpan, lenientSpanText, numberOf, spanBytes } from '../spans.js';
import { AvroReader } from './avro-reader.js';
import { type Engine, engineOf } from './engines.js';
import type { NameHeader } from './names.js';
import { readSqlMode } from './sql-modes.js';

/** MySQL's OPTION_NO_FOREIGN_KEY_CHECKS, in `Q_FLAGS2_CODE`. */
const NO_FOREIGN_KEY_CHECKS = 1 << 26;
const ZERO = 0x30;

/** Reads what a record says before its `fields`. Any tag may be absent. It describes the kernel's present input. */
export class Head implements NameHeader {
  operation = 0;
  engine: Engine = engineOf(0);
  /** The record's `fields` begin at this offset. */
  end = 0;
  private lastFile: LogFile = { engine: undefined, prefix: null, suffix: '' };
  private lastFileNumber = -1;

  read({ bytes, from, to }: RecordView): void {
    const at = kernel.place(bytes, from, to);
    kernel.calls.readAvroHead(at, to - from);
    this.operation = numberOf(Double.OPERATION);
    this.engine = engineOf(numberOf(Double.SOURCE_TYPE));
    this.end = kernel.words[Word.END] as number;
    const keyBytes = kernel.endOf(Span.KEYS) - kernel.startOf(Span.KEYS);
    if (keyBytes > MAX_KEY_INFO_BYTES && this.keyInfo.length > MAX_KEY_INFO_BYTES)
      throw new Malformed(`its list of keys is larger than ${mebibytes(MAX_KEY_INFO_BYTES)}`);
  }

  /** Returns a reader of the rest of the record. */
  rest(): AvroReader {
    return new AvroReader(kernel.input, this.end);
  }

  get time(): number {
    return numberOf(Double.TIME);
  }

  /** It is 0 if the record lacks it. */
  get serverId(): number {
    return Math.max(0, numberOf(Double.SERVER_ID));
  }

  /** Only BEGIN and DDL say this. */
  get skipsForeignKeys(): boolean | undefined {
    const flags = numberOf(Double.SESSION_FLAGS);
    return flags < 0 ? undefined : (flags & NO_FOREIGN_KEY_CHECKS) !== 0;
  }

  get position(): string | null {
    return lenientSpanText(Span.POSITION) || null;
  }

  /** This number and `file` make up the position. */
  get positionInFile(): number {
    return numberOf(Double.POSITION);
  }

  get file(): LogFile {
    const engine = this.engine.name;
    if (this.positionInFile < 0) return { engine, prefix: this.position, suffix: '' };
    const number = numberOf(Double.FILE);
    if (number !== this.lastFileNumber || engine !== this.lastFile.engine) {
      this.lastFile = { engine, prefix: '', suffix: `@${number}` };
      this.lastFileNumber = number;
    }
    return this.lastFile;
  }

  /** Every MySQL source sends `0` as the transaction's id, and its GTID as a tag. */
  get transaction(): string | undefined {
    const from = kernel.startOf(Span.TRANSACTION);
    const size = kernel.endOf(Span.TRANSACTION) - from;
    const hasId = size > 1 || (size === 1 && kernel.byteAt(from) !== ZERO);
    return lenientSpanText(hasId ? Span.TRANSACTION : Span.GTID) || undefined;
  }

  get objectName(): string {
    return lenientSpanText(Span.TABLE);
  }

  get logicalDatabase(): string {
    return lenientSpanText(Span.DATABASE);
  }

  get logicalTable(): string {
    return lenientSpanText(Span.LOGICAL_TABLE);
  }

  get keyInfo(): string {
    return lenientSpanText(Span.KEYS);
  }

  /** A tag about the source's session counts as absent if it cannot be read. */
  get settings(): StatementSettings | undefined {
    const text = (span: Span): string => spanBytes(span).toString('latin1');
    const sqlMode = hasSpan(Span.SQL_MODE) ? readSqlMode(text(Span.SQL_MODE), text(Span.SERVER_VERSION)) : undefined;
    const foldsTableNames = readFolding(text(Span.LOWER_CASE_NAMES));
    return sqlMode === undefined && foldsTableNames === undefined ? undefined : { sqlMode, foldsTableNames };
  }
}

/** Real records say `true`. The server's own variable is 0, 1 or 2. */
function readFolding(text: string): boolean | undefined {
  if (/^(?:true|1|2)$/i.test(text)) return true;
  return /^(?:false|0)$/i.test(text) ? false : undefined;
}
