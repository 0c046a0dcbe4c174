// Before anything is read for a sink, its cursors are compared with its cursor rows, moved as the operator has asked,
// and proven against the log.
import { RelayError, toRelayError } from '../../core/errors.js';
import type { Call } from '../call.js';
import type { Progress, SinkState } from '../checkpoint/documents.js';
import { saveSkipped } from '../checkpoint/skipped.js';
import { unstudiedAfterMove } from '../masking/passed-ddl.js';
import { type Move, type Moved, seek, skip } from '../position/moves.js';
import type { Located } from '../position/position.js';
import type { SharedReader } from '../reading/shared-reader.js';
import type { Retries } from './retries.js';
import type { SinkPartition } from './sink-partition.js';
import { inPartition, Stop } from './stop.js';

const SKIPS_LISTED = 100;

export interface LocatedPartition extends Pick<Located, 'waiting' | 'awaitsStartTime'> {
  readonly sinkPartition: SinkPartition;
  readonly reader: SharedReader;
  /** When the search began, in Unix milliseconds. */
  readonly checkedAt: number;
}

export class Locator {
  constructor(
    private readonly call: Call,
    private readonly partitions: readonly SinkPartition[],
    private readonly retries: Retries,
  ) {}

  /** Throws a `Stop` at a halt, and the broker's or the store's error if it may pass. */
  async locateAll(): Promise<LocatedPartition[]> {
    const { partitions } = this;
    for (const sinkPartition of partitions) sinkPartition.noteProof(undefined);
    catchUpWithOthers(partitions);
    // A sink whose broker is down has no need to trouble its destination.
    await allOf(partitions.map(({ partition }) => partition.use(async () => {})));
    // A move comes first, since it may be the answer to a halt that the other partitions would run into.
    const moved = new Map<SinkPartition, LocatedPartition>();
    for (const sinkPartition of partitions) {
      const { move } = sinkPartition.checkpoint.state;
      if (move)
        moved.set(sinkPartition, await inPartition(sinkPartition.number, () => this.carryOut(sinkPartition, move)));
    }
    for (const sinkPartition of partitions)
      await inPartition(sinkPartition.number, () => this.readCursorRow(sinkPartition));
    const all = await allOf(
      partitions.map(
        (sinkPartition) =>
          moved.get(sinkPartition) ?? inPartition(sinkPartition.number, () => this.locate(sinkPartition)),
      ),
    );
    if (partitions.length > 1) await this.align();
    for (const { sinkPartition, reader, waiting } of all) if (waiting === undefined) sinkPartition.noteProof(reader);
    return all;
  }

  private async readCursorRow({ cursorRow }: SinkPartition): Promise<void> {
    if (cursorRow?.mustBeRead) await this.retries.run(() => cursorRow.read());
  }

  private locate(sinkPartition: SinkPartition): Promise<LocatedPartition> {
    const { checkpoint, partition } = sinkPartition;
    return partition.use(async (reader) => {
      const checkedAt = this.call.now;
      const { position: stored, state } = checkpoint;
      const { position, waiting, awaitsStartTime } = await partition.locate(reader, stored).catch((error) => {
        // After a halt, the next call searches afresh.
        if (stored.search && toRelayError(error).kind === 'halt')
          checkpoint.update({ position: { ...stored, search: undefined } });
        throw error;
      });
      const isNewLog = position.epoch !== stored.epoch;
      if (isNewLog) sinkPartition.counts.failovers++;
      checkpoint.update({ position, ordering: isNewLog ? forNewLog(state) : state.ordering });
      // Sequences carry the epoch, and `latest` depends on the moment, so neither may be forgotten in a crash.
      const isNews = isNewLog || stored.start || stored.since !== undefined || stored.rivals;
      if (isNews && waiting === undefined) await save(sinkPartition);
      return { sinkPartition, reader, waiting, awaitsStartTime, checkedAt };
    });
  }

  private async carryOut(sinkPartition: SinkPartition, move: Move): Promise<LocatedPartition> {
    const { checkpoint, partition, cursorRow } = sinkPartition;
    for (;;) {
      await this.readCursorRow(sinkPartition);
      const checkedAt = this.call.now;
      const [reader, moved] = await partition.use(
        async (reader) => [reader, await this.move(sinkPartition, reader, move)] as const,
      );
      const { position, waiting, awaitsStartTime, acceptance, capture } = moved;
      if (capture) await this.keep(sinkPartition, capture);
      const { state } = checkpoint;
      const isSameLog = position.epoch === checkpoint.position.epoch;
      const ordering = 'seek' in move ? undefined : isSameLog ? state.ordering : forNewLog(state);
      // The move stays pending until the row has it, or the row would undo it after a crash.
      if (cursorRow && !(await this.retries.run(() => cursorRow.replace({ position, ordering }, acceptance)))) continue;
      const unstudied = unstudiedAfterMove(checkpoint);
      checkpoint.update({ position, ordering, unstudied, move: undefined, problem: undefined, haltedAt: undefined });
      if (waiting === undefined) await save(sinkPartition);
      return { sinkPartition, reader, waiting, awaitsStartTime, checkedAt };
    }
  }

  /** A move that cannot be made is dropped, and the call fails. */
  private async move({ checkpoint }: SinkPartition, { connection }: SharedReader, move: Move): Promise<Moved> {
    const { position, state, route } = checkpoint;
    try {
      if ('skip' in move) return await skip(this.call, connection, position, { sink: route.name, request: move });
      const wasUnproven = state.problem?.code === 'FAILOVER_UNPROVEN';
      return await seek(this.call, connection, position, { start: move.seek, wasUnproven });
    } catch (caught) {
      const error = toRelayError(caught);
      if (error.kind !== 'halt') throw error;
      checkpoint.update({ move: undefined });
      const message = `The ${'seek' in move ? 'seek' : 'skip'} of sink "${route.name}" was dropped, and its cursor stays. ${error.message}`;
      throw new RelayError(error.code, { message, nextStep: error.nextStep });
    }
  }

  private async keep({ checkpoint, number }: SinkPartition, capture: NonNullable<Moved['capture']>): Promise<void> {
    const message = await this.call.retrying(() => saveSkipped(this.call.relay, number, capture));
    const others = checkpoint.state.skipped?.filter(
      ({ offset, checksum }) => offset !== message.offset || checksum !== message.checksum,
    );
    checkpoint.update({ skipped: [...(others ?? []), message].slice(-SKIPS_LISTED) });
  }

  /**
   * A batch has one epoch, so merged partitions share the highest. Each also needs a serial in the store before anything
   * is written, or after a crash the others could not bring it up to date.
   */
  private async align(): Promise<void> {
    const epoch = Math.max(...this.partitions.map(({ checkpoint }) => checkpoint.position.epoch));
    const serial = Math.max(...this.partitions.map(({ checkpoint }) => checkpoint.state.ordering?.serial ?? 0));
    const unaligned = this.partitions.filter(
      ({ checkpoint: { position, state } }) => position.epoch < epoch || state.ordering?.serial === undefined,
    );
    for (const { checkpoint } of unaligned) {
      const { position, state } = checkpoint;
      checkpoint.update({ position: { ...position, epoch }, ordering: { serial, ...state.ordering } });
    }
    await allOf(unaligned.map(save));
  }
}

/** Brings each partition up to the furthest progress that any partition's checkpoint has stored for it. */
function catchUpWithOthers(partitions: readonly SinkPartition[]): void {
  for (const { checkpoint, number } of partitions) {
    for (const other of partitions) {
      const progress = other.checkpoint.state.others?.[number];
      if (progress && isFurther(progress, checkpoint.state)) checkpoint.update(progress);
    }
  }
}

function isFurther({ position, ordering }: Progress, state: SinkState): boolean {
  const isSameLog = position.epoch === state.position?.epoch && state.position.cursor?.topic === undefined;
  return isSameLog && (ordering?.serial ?? 0) > (state.ordering?.serial ?? Number.POSITIVE_INFINITY);
}

/** What is known of transactions holds in any log. What the merge knows of a partition does not. */
function forNewLog({ ordering }: SinkState): SinkState['ordering'] {
  return ordering && { serial: ordering.serial, transactions: ordering.transactions };
}

async function save({ partition: { lease } }: SinkPartition): Promise<void> {
  await lease.save();
  if (lease.ended.aborted) throw new Stop();
}

/** Unlike `Promise.all`, it leaves nothing running when it throws. */
async function allOf<T>(work: readonly (T | Promise<T>)[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
