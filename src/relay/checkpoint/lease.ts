import { type RelayError, toRelayError } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { Call } from '../call.js';
import {
  FORMAT,
  type LogFacts,
  type PartitionDocument,
  partitionSlot,
  type SinkState,
  type Slot,
  type Stored,
} from './documents.js';

/** The most that a crash can cause to be repeated, and what keeps the store's bill small. */
const SAVE_EVERY_MS = 1000;
const WAITING_POLL_MS = 250;
/** A call waits for a lease only if it will have this long to use it. */
const USEFUL_MS = 1000;

type LeaseAttempt = { readonly lease: Lease } | { readonly lease?: undefined; readonly held: PartitionDocument };

/** The right to read one partition until the call's end. Every save is conditional on still having it. */
export class Lease {
  private readonly ender = new AbortController();
  private saving: Promise<void> = Promise.resolve();
  private cancelSave: (() => void) | undefined;
  /** Another call has taken over, so nothing more of ours counts. */
  isLost = false;
  /** Why the last save failed. */
  error: RelayError | undefined;

  private constructor(
    private readonly call: Call,
    private readonly slot: Slot<PartitionDocument>,
    private version: number,
    private document: PartitionDocument,
  ) {}

  static async take(
    call: Call,
    partition: number,
    prepare: (document: PartitionDocument | undefined) => PartitionDocument['sinks'],
  ): Promise<LeaseAttempt> {
    const slot = partitionSlot(call.relay, partition);
    const lease = { owner: call.id, until: Math.ceil(call.deadlines.end) };
    return call.retrying(async () => {
      for (;;) {
        const stored = await slot.read();
        const holder = stored?.document.lease;
        // Ours already, if the reply to our write was lost.
        if (stored && holder?.owner === call.id)
          return { lease: new Lease(call, slot, stored.version, stored.document) };
        if (stored && holder && holder.until > call.now) {
          const next = await queueBehind(call, slot, stored, holder.until);
          if (next === 'leave') return { held: stored.document };
          continue;
        }
        const { lastCall, log } = stored?.document ?? {};
        const document = { format: FORMAT, lease, lastCall, log, sinks: prepare(stored?.document) };
        if (await slot.swap(stored?.version, document)) {
          return { lease: new Lease(call, slot, (stored?.version ?? 0) + 1, document) };
        }
      }
    });
  }

  /** Another call came, and left because we had the lease. What it came for may be unread. */
  get wasWoken(): boolean {
    return this.document.isWoken === true && this.document.waiter === undefined;
  }

  get log(): LogFacts | undefined {
    return this.document.log;
  }

  /** Is saved with the next update. */
  set log(log: LogFacts | undefined) {
    this.document = { ...this.document, log };
  }

  /** Aborts once progress can no longer be saved. */
  get ended(): AbortSignal {
    return this.ender.signal;
  }

  stateOf(sink: string): SinkState {
    return own(this.document.sinks, sink) ?? {};
  }

  /** Is saved within a second. */
  update(sink: string, changes: SinkState): void {
    const before = this.stateOf(sink);
    const after = { ...before, ...changes };
    this.document = { ...this.document, sinks: { ...this.document.sinks, [sink]: after } };
    if (this.cancelSave || JSON.stringify(before) === JSON.stringify(after)) return;
    this.cancelSave = this.call.relay.clock.after(SAVE_EVERY_MS, () => void this.save());
  }

  /** Never throws: a failure shows in `ended`, `isLost` and `error`. */
  save(): Promise<void> {
    this.cancelSave?.();
    this.cancelSave = undefined;
    this.saving = this.saving.then(async () => {
      if (this.isLost) return;
      try {
        await this.call.retrying(() => this.write(), this.call.deadlines.end);
        this.error = undefined;
      } catch (error) {
        this.error = toRelayError(error);
      }
      if (this.isLost || this.error) this.ender.abort();
    });
    return this.saving;
  }

  async release(): Promise<void> {
    await this.saving;
    this.document = { ...this.document, lease: undefined, lastCall: { owner: this.call.id, endedAt: this.call.now } };
    await this.save();
  }

  private async write(): Promise<void> {
    while (!(await this.slot.swap(this.version, this.document))) {
      if (!this.adopt(await this.slot.read())) return;
    }
    this.version++;
  }

  /** The version moved: by a write of ours whose reply was lost, a seek, or another call. Answers whether to retry. */
  private adopt(stored: Stored<PartitionDocument> | undefined): boolean {
    if (stored?.document.lease?.owner !== this.call.id) {
      this.isLost = stored?.document.lastCall?.owner !== this.call.id;
      return false;
    }
    this.version = stored.version;
    const { requests, claims, isWoken, waiter } = stored.document;
    this.document = { ...this.document, requests, claims, isWoken, waiter };
    return true;
  }
}

/** Makes sure that someone looks at the log after this moment: this call, once the lease ends, or the one that has it. */
async function queueBehind(
  call: Call,
  slot: Slot<PartitionDocument>,
  { version, document }: Stored<PartitionDocument>,
  until: number,
): Promise<'look again' | 'leave'> {
  const { waiter = call.id } = document;
  if (waiter !== call.id) return 'leave';
  const waits = call.options.waitsForLease === true && until + USEFUL_MS < call.deadlines.bound && !call.isPastBound;
  const isNoted = document.isWoken && waits === (document.waiter !== undefined);
  if (!isNoted && !(await slot.swap(version, { ...document, isWoken: true, waiter: waits ? call.id : undefined })))
    return 'look again';
  if (!waits) return 'leave';
  await call.pause(WAITING_POLL_MS);
  return 'look again';
}
