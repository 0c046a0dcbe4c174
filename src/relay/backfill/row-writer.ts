import type { Cell, Change, Table } from '../../core/change.js';
import { RelayError } from '../../core/errors.js';
import type { BatchWriter } from '../delivery/batch-writer.js';
import { Stop } from '../delivery/stop.js';
import type { Round } from './round.js';
import type { LoadedRowPlace } from './sequence.js';
import { findExtraKeys, type LoadOrigin, loadedChanges } from './tables.js';

/** Gives a sink the rows that a load has read, and removes those that the source lacks. */
export class RowWriter {
  delivered = 0;
  /** The sink's cursor row has moved, so nothing more can be done until the stream has been read again. */
  needsStream = false;

  constructor(
    private readonly round: Round,
    private readonly writer: BatchWriter,
    private readonly place: LoadedRowPlace,
    /** This counts every row that was ever loaded for the sink. */
    public serial: number,
  ) {}

  /** `noteDone` is always told how many of the first rows the sink has, even if this throws. */
  async deliver(table: Table, rows: readonly Cell[][], noteDone: (count: number) => void): Promise<boolean> {
    const changes = loadedChanges(this.round.route, table, rows, this.origin);
    let pending = changes.filter((change) => change !== undefined);
    this.serial += rows.length;
    try {
      while (pending.length > 0 && !this.needsStream) pending = pending.slice(await this.write(pending));
      return pending.length === 0;
    } finally {
      noteDone(pending[0] ? changes.indexOf(pending[0]) : rows.length);
    }
  }

  /** Removes those of the keys from a mirror that it should not have, and returns how many there were. */
  async removeExtra(table: Table, candidates: readonly Cell[][]): Promise<number> {
    const { route, backfill, first, signal, call } = this.round;
    if (!route.sink.mirror || candidates.length === 0) return 0;
    const extra = await findExtraKeys(route, backfill, table, candidates, this.origin, signal);
    if (extra.length === 0) return 0;
    if (call.isOver)
      throw new RelayError('SINK_UNAVAILABLE', { message: 'The call ran out of time.', nextStep: 'The next goes on.' });
    const { partition, state } = first.checkpoint;
    const keys = extra.map((i) => candidates[i] as Cell[]);
    return route.sink.mirror.remove(table, keys, { partition, token: state.token ?? null }, signal);
  }

  private get origin(): LoadOrigin {
    const { partition, offset } = this.place;
    return { ...this.round.origin, partition, offset, serial: this.serial };
  }

  /** Returns how many of the changes were delivered or became dead letters. */
  private async write(items: readonly Change[]): Promise<number> {
    const { writer, round } = this;
    const { isMerged, partitionCount } = round.activeSink.settings;
    const { checkpoint, cursorRow: row, number: partition } = round.first;
    const { position, state } = checkpoint;
    const outcome = await writer.write({
      partition,
      partitionCount: isMerged ? 1 : partitionCount,
      shardCount: position.cursor?.marks.length,
      epoch: this.place.epoch,
      items,
      cursors: row ? [{ row, after: () => ({ position, ordering: state.ordering }) }] : [],
    });
    if (outcome.kind === 'deadLetter') return 1;
    if (outcome.kind === 'limit') throw new Stop();
    if (outcome.kind === 'halt') throw new Stop({ error: outcome.error });
    if (outcome.kind === 'rewind') {
      this.needsStream = true;
      return 0;
    }
    this.delivered += outcome.count;
    checkpoint.noteDelivery();
    await writer.flush({ ifFull: true });
    return outcome.count;
  }
}
