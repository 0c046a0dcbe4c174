import type { Clock } from '../core/clock.js';
import type { Batch, Sink, WriteResult } from '../core/sink.js';

/** Holds a warning of an event, and the time until which it stands, in Unix milliseconds. */
export type Notice = { readonly text: string; readonly until: number };

/** Applies `edit` to the stored notices and returns the result. It writes only if they have changed. */
export type EditNotices = (edit: (stored: readonly Notice[]) => readonly Notice[]) => Promise<readonly Notice[]>;

const STANDS_MS = 7 * 24 * 3_600_000;
const MAX_NOTICES = 8;

/**
 * Adds warnings of events to a sink that keeps no table states. The sink cannot look at an event again to see whether it
 * has been dealt with, so each warning is stored, and stands for a week.
 */
export class NoticingSink implements Sink {
  readonly batchSize: number;
  readonly forgetsChanges: Sink['forgetsChanges'];
  readonly holding: Sink['holding'];
  readonly cursorTable: Sink['cursorTable'];
  readonly transactions: Sink['transactions'];
  /** These have been noted in this call. */
  private readonly noted = new Set<string>();
  private stored: readonly Notice[] | undefined;
  private saving: Promise<void> | undefined;

  constructor(
    private readonly sink: Sink,
    private readonly edit: EditNotices,
    private readonly clock: Clock,
  ) {
    this.batchSize = sink.batchSize;
    this.forgetsChanges = sink.forgetsChanges;
    this.holding = sink.holding;
    this.cursorTable = sink.cursorTable;
    this.transactions = sink.transactions;
  }

  get warnings(): readonly string[] | undefined {
    const { sink, stored, noted } = this;
    if (!stored && noted.size === 0) return sink.warnings;
    return [...new Set([...(sink.warnings ?? []), ...noted, ...(stored ?? []).map(({ text }) => text)])];
  }

  /** The save begins at once, since the cursor can pass the event without a write. */
  note(text: string): void {
    if (this.noted.has(text)) return;
    this.noted.add(text);
    this.save();
  }

  async write(batch: Batch, signal: AbortSignal): Promise<WriteResult> {
    await (this.saving ?? this.save());
    return this.sink.write(batch, signal);
  }

  check(signal: AbortSignal, serverIds?: readonly number[]): Promise<void> {
    return this.sink.check(signal, serverIds);
  }

  async close(): Promise<void> {
    await this.saving?.catch(() => {});
    this.stored = this.saving = undefined;
    this.noted.clear();
    await this.sink.close();
  }

  private save(): Promise<void> {
    const work = async (): Promise<void> => {
      this.stored = await this.edit((stored) => this.merged(stored));
    };
    const saving = this.saving?.then(work, work) ?? work();
    // After a failure, the next write tries again.
    saving.catch(() => {
      if (this.saving === saving) this.saving = undefined;
    });
    this.saving = saving;
    return saving;
  }

  private merged(stored: readonly Notice[]): readonly Notice[] {
    const now = this.clock.now();
    const standing = stored.filter(({ until }) => until > now);
    const added = [...this.noted].slice(-MAX_NOTICES).filter((text) => !standing.some((other) => other.text === text));
    return [...standing, ...added.map((text) => ({ text, until: Math.ceil(now + STANDS_MS) }))].slice(-MAX_NOTICES);
  }
}
