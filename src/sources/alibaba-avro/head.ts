import type { StatementSettings } from '../../core/change.js';
import { MAX_KEY_INFO_BYTES, mebibytes } from '../../core/limits.js';
import { kernel } from '../../kernel/kernel.js';
import { Double, Span, Word } from '../../kernel/layout.js';
import { Malformed } from '../faults.js';
import { hasSpan, lenientSpanText, optionalNumber, spanBytes } from '../spans.js';
import { type Engine, engineOf } from './engines.js';
import type { NameHeader } from './names.js';
import { readSqlMode } from './sql-modes.js';

/** MySQL's OPTION_NO_FOREIGN_KEY_CHECKS, in `Q_FLAGS2_CODE`. */
const NO_FOREIGN_KEY_CHECKS = 1 << 26;

/**
 * Holds what a record says before its `fields`. Any tag may be absent. The getters read the kernel's report, so they work
 * only until it loads another input.
 */
export class Head implements NameHeader {
  readonly time: number;
  readonly operation: number;
  readonly engine: Engine;
  readonly serverId: number | undefined;
  /** Only BEGIN and DDL say this. */
  readonly skipsForeignKeys: boolean | undefined;
  readonly position: string | null;
  /** The record's `fields` begin at this offset. */
  readonly end: number;

  constructor(private readonly record: Buffer) {
    kernel.load(record);
    kernel.calls.readAvroHead();
    const { doubles } = kernel;
    const flags = optionalNumber(Double.SESSION_FLAGS);
    this.time = doubles[Double.TIME] as number;
    this.operation = doubles[Double.OPERATION] as number;
    this.engine = engineOf(doubles[Double.SOURCE_TYPE] as number);
    this.serverId = optionalNumber(Double.SERVER_ID) || undefined;
    this.skipsForeignKeys = flags === undefined ? undefined : (flags & NO_FOREIGN_KEY_CHECKS) !== 0;
    this.position = lenientSpanText(record, Span.POSITION) || null;
    this.end = kernel.words[Word.END] as number;
    const keyBytes = kernel.endOf(Span.KEYS) - kernel.startOf(Span.KEYS);
    if (keyBytes > MAX_KEY_INFO_BYTES && this.keyInfo.length > MAX_KEY_INFO_BYTES)
      throw new Malformed(`its list of keys is larger than ${mebibytes(MAX_KEY_INFO_BYTES)}`);
  }

  /** Every MySQL source sends `0` as the transaction's id, and its GTID as a tag. */
  get transaction(): string | undefined {
    const id = lenientSpanText(this.record, Span.TRANSACTION);
    return id === '' || id === '0' ? lenientSpanText(this.record, Span.GTID) || undefined : id;
  }

  get objectName(): string {
    return lenientSpanText(this.record, Span.TABLE);
  }

  get logicalDatabase(): string {
    return lenientSpanText(this.record, Span.DATABASE);
  }

  get logicalTable(): string {
    return lenientSpanText(this.record, Span.LOGICAL_TABLE);
  }

  get keyInfo(): string {
    return lenientSpanText(this.record, Span.KEYS);
  }

  /** A tag about the source's session counts as absent if it cannot be read. */
  get settings(): StatementSettings | undefined {
    const text = (span: Span): string => spanBytes(this.record, span).toString('latin1');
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
