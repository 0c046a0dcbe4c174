import type { KafkaRecord, SaslMechanism } from './broker.js';
import type { Change, EventSource, FormatName, Table } from './change.js';
import type { Json } from './json.js';

/** What a message holds besides changes: where a transaction begins or ends, and how far the source has been read. */
export interface ControlEvent extends EventSource {
  /** `end` is a COMMIT or a ROLLBACK. `heartbeat` is Tencent's checkpoint too. */
  readonly kind: 'begin' | 'end' | 'heartbeat';
  /** How many changes of the message come before it. */
  readonly index: number;
}

/** One whole message of a subscription. It may hold no change at all. */
export interface Message {
  /** Order holds within a shard. Empty where the source has none. */
  readonly shard: string;
  readonly changes: readonly Change[];
  readonly controls?: readonly ControlEvent[];
  /** The highest source time in the message, in Unix seconds. */
  readonly time: number | undefined;
  /** The time of its first heartbeat. Unlike a change's time, this never lies far behind its place in the log. */
  readonly heartbeat: number | undefined;
  /** The source's `server_id`, where the message tells it. */
  readonly serverId?: number;
}

/** What a new decoder needs in order to go on after the records that this one has read. */
export type Bookmark = {
  /** The first fragment of the oldest unfinished message. Reading resumes there. */
  readonly from?: number;
  readonly state: Json;
};

/** Reading began inside a run of fragments, and the record just offered is not its first. */
export interface Headless {
  /** Given earlier records, newest first. Answers the first that settles whether the run can be rebuilt. */
  inspect(earlier: KafkaRecord): 'head' | 'broken' | undefined;
  /** The bookmark from which to offer the record again: with the head's offset, or without to pass the remains over. */
  resume(head: number | undefined): Bookmark;
}

export interface Decoder {
  /** Returns nothing for a filler, a duplicate or a fragment that is not the last. Throws a halt for the rest. */
  read(record: KafkaRecord): Message | Headless | undefined;
  /** Offers a record between the bookmark's `from` and the place where the bookmark was taken. */
  replay(record: KafkaRecord): void;
  bookmark(): Bookmark | undefined;
}

/** Whether a table's rows will be delivered. The values of the others are not decoded, and so cannot halt. */
export type Wants = (table: Table) => boolean;

/** A vendor's wire format, and its rules for login, seek and commit. */
export interface Format {
  readonly name: FormatName;
  readonly mechanism: SaslMechanism;
  /** Holds whatever the broker advertises. */
  readonly maxFetchVersion: number;
  loginName(user: string, group: string | undefined): string;
  /** The values under which a broker may have indexed this source time. */
  timeIndexKeys(unixSeconds: number): number[];
  /** The text to commit beside an offset, or undefined where a commit without a time would mislead. */
  commitMetadata(unixSeconds: number | undefined): string | undefined;
  /** The source time that a commit's text holds. */
  committedTime(metadata: string): number | undefined;
  createDecoder(partition: number, bookmark?: Bookmark, wants?: Wants): Decoder;
}

export function isHeadless(result: Message | Headless | undefined): result is Headless {
  return result !== undefined && 'inspect' in result;
}
