import type { Call } from '../call.js';
import type { ChangeOffset } from '../position/cursor.js';
import type { ActiveSink } from './active-sink.js';
import type { Outcome } from './batch-writer.js';
import { withPlace } from './conclusion.js';
import { POLL_MS } from './polling.js';
import type { Siblings } from './siblings.js';
import type { SinkPartition } from './sink-partition.js';
import { Stop } from './stop.js';

/** The vendor may write to another partition this much later than to this one. */
const GRACE_MS = 1000;

/** Decides whether a sink that will not take a change has halted, or may take it after all. */
export class Halts {
  private awaitingSince: number | undefined;
  private outlook: Siblings['outlook'] = 'soon';

  constructor(
    private readonly call: Call,
    private readonly activeSink: ActiveSink,
  ) {}

  noteProgress(partition: number): void {
    this.awaitingSince = undefined;
    this.outlook = 'soon';
    this.activeSink.siblings.note(partition, 'reading');
  }

  /** Returns if the change is to be offered again, and otherwise throws a `Stop`. */
  async handle(
    halt: Extract<Outcome, { kind: 'halt' }>,
    sinkPartition: SinkPartition,
    at: ChangeOffset | undefined,
  ): Promise<void> {
    const { call, activeSink } = this;
    const { error, awaitsOthers } = halt;
    const { isMerged } = activeSink.settings;
    if (awaitsOthers && !isMerged && this.outlook !== 'never') {
      this.awaitingSince ??= call.now;
      activeSink.siblings.note(sinkPartition.number, 'awaiting');
      if (this.outlook === 'later' || call.isPastWorkDeadline)
        throw new Stop({
          waiting: `${withPlace(error, sinkPartition, at).message} Waiting for the other partitions to be read further.`,
        });
      await call.sleep(POLL_MS);
      // The outlook is read before the next write, since that write may not see what other partitions do while it runs.
      this.outlook = call.now - this.awaitingSince < GRACE_MS ? 'soon' : activeSink.siblings.outlook;
      return;
    }
    throw new Stop({ error, isFromSink: true, partition: sinkPartition.number, at });
  }
}
