import type { KafkaRecord, RecordView, SaslMechanism } from './broker.js';
import type { FormatName, Origin, Table } from './change.js';
import type { Json } from './json.js';
import type { Message, Messages } from './messages.js';

/** Holds the decoder's state, so that a new decoder can go on after the records that this one has read. */
export type Bookmark = {
  /** This is the offset of the first fragment of the oldest unfinished message. Reading resumes there. */
  readonly from?: number;
  readonly state: Json;
};

/** A decoder returns this if reading began in the middle of a message, so it has not seen the first fragment. */
export interface Headless {
  /**
   * Takes earlier records, newest first. Returns `head` for the first fragment, `broken` if the message cannot be
   * rebuilt, and undefined if it needs more records.
   */
  inspect(earlier: KafkaRecord): 'head' | 'broken' | undefined;
  /** Returns the bookmark from which to read again. Without the offset of the first fragment, the rest are skipped. */
  resume(head: number | undefined): Bookmark;
}

export interface Decoder {
  /**
   * Adds a message to the record that `messages` has begun, unless that is a filler, a duplicate or a fragment that is not
   * the last. Throws a halt for an unreadable record. Its rows can be read only after `finish`.
   */
  append(record: RecordView, messages: Messages): Headless | undefined;
  /** Must follow a run of `append`, before anything else may run. */
  finish(): void;
  /** Does both for a single record. */
  read(record: KafkaRecord): Message | Headless | undefined;
  /** Takes a record between the bookmark's `from` and the offset at which the bookmark was taken. */
  replay(record: KafkaRecord): void;
  bookmark(): Bookmark | undefined;
}

/**
 * Tells whether a table's rows will be delivered. Other tables' values are not decoded, so they cannot cause a halt.
 */
export type Wants = (table: Table) => boolean;

export type Place = Pick<Origin, 'partition' | 'offset'>;

/**
 * Throws a halt if a message of this size does not fit in the memory. With a `table`, its rows are about to be decoded.
 * Without one, its fragments are being gathered.
 */
export type SizeCheck = (bytes: number, at: Place, table?: Table) => void;

/** Describes a vendor's wire format, and its rules for login, seek and commit. */
export interface Format {
  readonly name: FormatName;
  readonly mechanism: SaslMechanism;
  /** This limit applies even if the broker advertises a higher version. */
  readonly maxFetchVersion: number;
  loginName(user: string, group: string | undefined): string;
  /** Returns the values under which a broker may have indexed this source time. */
  timeIndexKeys(unixSeconds: number): number[];
  /** Returns the text to commit with an offset, or undefined if a commit without a time would mislead other clients. */
  commitMetadata(unixSeconds: number | undefined): string | undefined;
  /** Returns the source time that a commit's text holds. */
  committedTime(metadata: string): number | undefined;
  /** Returns a warning if a decoder's bookmark shows that the stream lacks something that its checks need. */
  warningOf?(bookmark: Bookmark): string | undefined;
  createDecoder(partition: number, bookmark?: Bookmark, wants?: Wants, checkSize?: SizeCheck): Decoder;
}

export function isHeadless(result: Message | Headless | undefined): result is Headless {
  return result !== undefined && 'inspect' in result;
}
