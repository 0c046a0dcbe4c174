import type { KafkaRecord } from '../../core/broker.js';
import type { Change } from '../../core/change.js';
import type { Message } from '../../core/messages.js';
import { crc32c } from '../../kernel/checksum.js';
import { fingerprint } from './fingerprint.js';

/** Identifies a record that was read. If another record is at that offset now, the log has been replaced. */
export type Proof = { readonly offset: number; readonly checksum: number; readonly timestamp?: number };

/** Says how far a shard has been read, without offsets, so that it stays valid after a failover. */
export type Watermark = {
  readonly shard: string;
  /** This is the highest source time that can be trusted. */
  readonly time: number;
  readonly hasHeartbeats?: true;
  /** This is the last change that was read. Until one has been read, it is the next change. */
  readonly last?: {
    readonly time: number;
    /** The log had reached this time when the change was logged. It is set only if the change's own time is earlier. */
    readonly loggedAt?: number;
    readonly fingerprint: string;
    readonly isNext?: true;
  };
  /** This is the time of the first heartbeat. It is kept only until a change has been read. */
  readonly first?: number;
  /** This identifies the shard's last record, because another log may interleave the shards differently. */
  readonly proof?: Proof;
};

/** Source times may be out of order by this much. */
export const MARGIN_SECONDS = 60;
/** A shard that falls this far behind the others' heartbeats has left the subscription. */
const SHARD_SILENCE_SECONDS = 86_400;

export function proofOf({ offset, timestamp, headers, value }: KafkaRecord): Proof {
  // Fragments from the middle of two large values can be alike, but their headers are not.
  const checksum = ((value ? crc32c(value) : 0) ^ crc32c(Buffer.from(JSON.stringify(headers)))) >>> 0;
  return { offset, checksum, timestamp };
}

function summaryOf(change: Change, reached: number): NonNullable<Watermark['last']> {
  const { time } = change.origin;
  return { time, loggedAt: reached > time ? reached : undefined, fingerprint: fingerprint(change) };
}

/** Returns the watermark of a shard that is about to be read from this message on. */
export function watermarkBefore(
  { shard, changes: [next], time, heartbeat }: Message & { readonly time: number },
  reached = 0,
): Watermark {
  if (!next)
    return heartbeat === undefined
      ? { shard, time }
      : { shard, time: heartbeat, first: heartbeat, hasHeartbeats: true };
  const last = { ...summaryOf(next, heartbeat ?? reached), isNext: true } as const;
  return { shard, time: Math.min(last.time, heartbeat ?? last.time), last };
}

/** Advances watermarks message by message. Fingerprints are costly, so they are computed only in `finish`. */
export class WatermarkBuilder {
  private readonly entries = new Map<
    string,
    { mark: Watermark; time: number; last?: Change; lastAt?: number; record?: KafkaRecord }
  >();

  constructor(marks: readonly Watermark[]) {
    for (const mark of marks) this.entries.set(mark.shard, { mark, time: mark.time });
  }

  add(record: KafkaRecord, { shard, changes, time, heartbeat }: Message): void {
    if (time === undefined) return;
    let entry = this.entries.get(shard);
    if (!entry) {
      entry = { mark: { shard, time }, time };
      this.entries.set(shard, entry);
    }
    // A statement can set any time. If we trusted a time in the future, a later heartbeat would seem to be an old one.
    const isFarAhead = time > (heartbeat ?? entry.time) + MARGIN_SECONDS;
    if (heartbeat !== undefined) {
      entry.time = isFarAhead ? heartbeat : time;
      if (!entry.mark.hasHeartbeats)
        entry.mark = { first: entry.mark.last ? undefined : heartbeat, ...entry.mark, hasHeartbeats: true };
    } else if (!(isFarAhead && entry.mark.hasHeartbeats)) {
      entry.time = Math.max(entry.time, time);
    }
    if (changes.length > 0) {
      entry.last = changes.at(-1);
      entry.lastAt = entry.time;
    }
    if (shard !== '') entry.record = record;
  }

  /** Records the next change of a shard that has had none, so that the shard can be found after a failover. */
  expect(next: Change): void {
    const { shard, time } = next.origin;
    const entry = this.entries.get(shard) ?? { mark: { shard, time }, time };
    const last = entry.mark.last ?? { ...summaryOf(next, entry.time), isNext: true };
    this.entries.set(shard, { ...entry, mark: { ...entry.mark, last } });
  }

  finish(): Watermark[] {
    const marks = [...this.entries.values()].map(({ mark, time, last, lastAt = time, record }): Watermark => {
      const read = last && { first: undefined, last: summaryOf(last, lastAt) };
      return { ...mark, ...read, time, proof: record ? proofOf(record) : mark.proof };
    });
    const newest = Math.max(...marks.map((mark) => (mark.hasHeartbeats ? mark.time : 0)));
    return marks.filter((mark) => mark.time > newest - SHARD_SILENCE_SECONDS);
  }
}
