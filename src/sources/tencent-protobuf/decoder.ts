import { type KafkaRecord, RecordView } from '../../core/broker.js';
import { RelayError } from '../../core/errors.js';
import type { Bookmark, Headless, SizeCheck, Wants } from '../../core/format.js';
import {
  grouped,
  MAX_MESSAGE_BYTES,
  MAX_OPEN_BYTES,
  MAX_OPEN_FRAGMENTS,
  MAX_SHARD_ID_LENGTH,
  MAX_SHARDS,
  mebibytes,
} from '../../core/limits.js';
import type { Messages } from '../../core/messages.js';
import { Malformed } from '../faults.js';
import { MessageDecoder } from '../message-decoder.js';
import { EntriesReader } from './entries.js';
import { type Fragment, follows, fragmentOf, MAX_RUN_MS, sequenceOf, shardOf } from './fragments.js';
import { headSearch } from './head-search.js';
import { joined, type Run } from './runs.js';
import { type Shard, Shards, storedShardsOf } from './shards.js';

interface Step {
  readonly shard: Shard;
  /** The message's data, once the record completes it. */
  readonly data?: Pick<Fragment, 'bytes' | 'from' | 'to'>;
}

/** Checks each shard's `ps` sequence and joins its fragments. Shards of one partition interleave freely. */
export class TencentDecoder extends MessageDecoder {
  private readonly shards: Shards;
  /** For each shard that the bookmark left inside a run, the offset of that run's head. */
  private readonly replayFrom = new Map<string, number>();
  private readonly entries: EntriesReader;
  /** It is filled in again for each record. */
  private readonly place = { partition: this.partition, offset: 0 };

  constructor(
    partition: number,
    bookmark?: Bookmark,
    wants: Wants = () => true,
    private readonly checkSize?: SizeCheck,
  ) {
    super('tencent-protobuf', partition);
    this.entries = new EntriesReader(wants, checkSize);
    this.shards = new Shards(bookmark);
    for (const { id, head } of storedShardsOf(bookmark)) if (head !== undefined) this.replayFrom.set(id, head);
  }

  append(record: RecordView, messages: Messages): Headless | undefined {
    try {
      const id = shardOf(record);
      const known = this.shards.get(id);
      if (!known) {
        if (record.from < 0) return undefined;
        this.checkNewShard(id);
        const fragment = fragmentOf(record.bytes, record.from, record.to);
        if (fragment.index > 0) return this.headless(record.copy(), fragment);
      }
      const { shard, data } = this.step(known ?? {}, record);
      if (shard.run || this.shards.bookmark?.from !== undefined) this.checkOpenRuns(id, shard, record);
      if (data) {
        messages.beginMessage(id);
        this.entries.read(data, this.place, messages);
      }
      this.shards.set(id, shard);
      return undefined;
    } catch (error) {
      throw this.haltFor(error, record.offset);
    }
  }

  finish(): void {
    this.entries.finish();
  }

  replay(record: KafkaRecord): void {
    const id = shardOf(record);
    const from = this.replayFrom.get(id);
    if (from === undefined || record.offset < from) return;
    const known = record.offset === from ? undefined : this.shards.get(id);
    try {
      this.shards.set(id, this.step(known ?? {}, new RecordView().show(record)).shard);
    } catch (error) {
      throw this.haltFor(error, record.offset);
    }
  }

  bookmark(): Bookmark | undefined {
    return this.shards.bookmark;
  }

  private step(shard: Shard, record: RecordView): Step {
    this.place.offset = record.offset;
    const ps = sequenceOf(record);
    // 1 restarts the count.
    if (ps !== undefined && shard.ps !== undefined && ps !== 1) {
      if (ps <= shard.ps) return { shard };
      if (!follows(ps, shard.ps)) throw this.lost(record, `its ps header jumps from ${shard.ps} to ${ps}`);
    }
    // A record without a value holds nothing, but it has taken a number.
    if (record.from < 0) return { shard: { ...shard, ps } };

    const fragment = fragmentOf(record.bytes, record.from, record.to);
    const { index, total, from, to } = fragment;
    const isLast = index === total - 1;
    if (shard.inRemains && index > 0) return { shard: isLast ? { ps } : { ps, inRemains: true } };
    // A first fragment drops an unfinished run: a producer that restarts sends the whole message again.
    const before = index === 0 ? undefined : shard.run;
    if (index > 0 && (before?.count !== index || before.total !== total)) {
      const expected = before ? `fragment ${before.count + 1} of ${before.total}` : 'the start of a message';
      throw this.lost(record, `it is fragment ${index + 1} of ${total}, where ${expected} was due`);
    }
    const bytes = (before?.bytes ?? 0) + to - from;
    if (bytes > MAX_MESSAGE_BYTES) throw new Malformed(`it is larger than ${mebibytes(MAX_MESSAGE_BYTES)}`);
    if (before) this.checkSize?.(bytes, this.place);
    if (isLast && !before) return { shard: { ps }, data: fragment };
    const data = joined(before, fragment);
    if (isLast) return { shard: { ps }, data: { bytes: data, from: 0, to: bytes } };
    const run = { total, openedAt: before?.openedAt ?? record.timestamp, count: index + 1, bytes, data };
    return { shard: { ps, head: before ? shard.head : record.offset, run } };
  }

  private checkNewShard(id: string): void {
    if (id.length > MAX_SHARD_ID_LENGTH)
      throw new Malformed(`its ShardId is longer than ${MAX_SHARD_ID_LENGTH} characters`);
    if (this.shards.size >= MAX_SHARDS) throw new Malformed(`its partition has more than ${MAX_SHARDS} shards`);
  }

  private checkOpenRuns(id: string, shard: Shard, record: KafkaRecord): void {
    for (const [otherId, other] of this.shards) this.checkOpenRun(otherId, otherId === id ? shard : other, record);
    if (shard.run) this.checkRoom(id, shard.run);
  }

  private checkRoom(id: string, { bytes, count }: Run): void {
    for (const [otherId, { run }] of this.shards) {
      if (!run || otherId === id) continue;
      bytes += run.bytes;
      count += run.count;
    }
    if (bytes <= MAX_OPEN_BYTES && count <= MAX_OPEN_FRAGMENTS) return;
    const limit = bytes > MAX_OPEN_BYTES ? mebibytes(MAX_OPEN_BYTES) : `${grouped(MAX_OPEN_FRAGMENTS)} fragments`;
    throw new Malformed(`the unfinished messages of its partition hold more than ${limit}`);
  }

  private checkOpenRun(id: string, { run, head }: Shard, record: KafkaRecord): void {
    if (run && record.timestamp - run.openedAt > MAX_RUN_MS) {
      throw this.lost(record, `the message that began at offset ${head} is unfinished after ten minutes`, { id });
    }
  }

  private headless(record: KafkaRecord, fragment: Fragment): Headless {
    const id = shardOf(record);
    const inspect = headSearch(record, fragment);
    return {
      inspect: (earlier) => {
        const verdict = inspect(earlier);
        if (verdict !== 'lost') return verdict;
        const resumeAt = record.offset + 1;
        throw this.lost(record, `it is fragment ${fragment.index + 1} of a message that has no start`, { resumeAt });
      },
      resume: (head) => this.shards.bookmarkWith(id, head === undefined ? { inRemains: true } : { head }),
    };
  }

  private lost(
    record: KafkaRecord,
    evidence: string,
    { id = shardOf(record), resumeAt = record.offset } = {},
  ): RelayError {
    const shard = id && ` (shard ${id})`;
    return new RelayError('MESSAGE_LOST', {
      message: `Data is missing before offset ${record.offset} of partition ${this.partition}${shard}: ${evidence}.`,
      nextStep: 'Check the subscription in the Tencent console. The changes may be lost.',
      seekTo: `${this.partition}=${resumeAt}`,
      offset: record.offset,
    });
  }
}
