import { RelayError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { type Ledger, LedgerMoved, type LedgerRow } from '../../core/sink.js';
import type { Placement, Position } from '../position/locate.js';
import type { Track } from '../track.js';

/** An idle call leaves the target alone, but a restored backup must be noticed well before retention passes it. */
const RECHECK_MS = 600_000;

/**
 * Keeps the state in step with the cursor row of a sink that has one. While their tokens match the state wins, since
 * heartbeats move only the state. Otherwise the row wins: a crash before the save, lost state, or a restored backup.
 */
export class LedgerKeeper {
  /** What the row is known to hold, in this call. */
  private token: string | null | undefined;
  private isSuspect: boolean;

  constructor(
    private readonly track: Track,
    private readonly ledger: Ledger,
  ) {
    const { token, move, problem } = track.state;
    // After a halt, the state may only be behind the row.
    this.isSuspect = token === undefined || move !== undefined || problem !== undefined || this.isEdited;
  }

  /** The sink's settings are not those under which its cursor last moved. */
  private get isEdited(): boolean {
    const { route, state } = this.track;
    return route.sink.proofs?.settings !== state.settings;
  }

  /** A write checks the token by itself, so otherwise only an idle lane needs to look. */
  isDue(isIdle: boolean): boolean {
    const { state, share, call } = this.track;
    const isStale = share.isContacted || call.now - (state.tokenSeenAt ?? 0) > RECHECK_MS;
    return this.isSuspect || (isIdle && this.token === undefined && isStale);
  }

  suspect(): void {
    this.isSuspect = true;
  }

  /** Reads the row. If it wins, `onOverruled` runs in the same tick, before the old cursor can be saved again. */
  async consult(onOverruled: () => void): Promise<void> {
    const { track } = this;
    const row = await this.ledger.read(track.partition, track.signal);
    const { token, move } = track.state;
    this.token = row?.token ?? null;
    if (!row && token && !(move && 'seek' in move)) throw vanished(track.partition);
    if (!move) await this.review();
    this.isSuspect = false;
    if (!row && token) return;
    this.saw(this.token);
    if (!row || row.token === token) return;
    track.update({ position: row.position as Position });
    onOverruled();
  }

  /** A quiet sink writes nothing, so only this tells its destination that a table's changes now pass it by. */
  private async review(): Promise<void> {
    const { route, partition, signal, state, call } = this.track;
    const { proofs } = route.sink;
    if (!(this.isSuspect || call.now - (state.tokenSeenAt ?? 0) > RECHECK_MS)) return;
    await proofs?.review(partition, this.isEdited && state.settings !== undefined, signal);
    this.track.update({ settings: proofs?.settings });
  }

  /** For a write that will leave the sink at the position that `after` gives. */
  receipt(after: (count: number) => Position): {
    token: string | null;
    after(count: number): LedgerRow;
    tokenAfter(count: number): string;
  } {
    const { call, state } = this.track;
    const prefix = call.newToken();
    const tokenAfter = (count: number): string => `${prefix}.${count}`;
    return {
      token: state.token ?? null,
      after: (count) => ({ token: tokenAfter(count), position: after(count) as Json }),
      tokenAfter,
    };
  }

  /** Stores a position that no write has led to. Answers false if the row must be consulted first. */
  async record({ position, acceptance }: Placement): Promise<boolean> {
    const { call, lease, partition, signal, state } = this.track;
    const row = { token: call.newToken(), position: position as Json };
    for (let expected = this.token ?? null; ; expected = (await this.ledger.read(partition, signal))?.token ?? null) {
      // For a seek any token will do, so only the lease keeps this from undoing a later call's work. A save shows that we have it.
      await lease.save();
      if (lease.ended.aborted) throw lease.error ?? leaseLost();
      try {
        await this.ledger.replace(partition, expected, row, signal, acceptance);
        this.saw(row.token);
        // The destination has reviewed the present settings, so the next call must compare with those.
        if (acceptance || this.isEdited)
          this.track.update({ settings: acceptance && this.track.route.sink.proofs?.settings });
        return true;
      } catch (error) {
        if (!(error instanceof LedgerMoved)) throw error;
      }
      // A skip counts from where the row stood. If a backup has been restored since, it would pass all that was undone.
      if (state.move && 'skip' in state.move) {
        this.suspect();
        return false;
      }
    }
  }

  saw(token: string | null): void {
    this.token = token;
    this.track.share.isContacted = true;
    this.track.update({ token, tokenSeenAt: this.track.call.now });
  }
}

function leaseLost(): RelayError {
  return new RelayError('STATE_UNAVAILABLE', {
    message: 'Another call took the lease before the seek or skip was made.',
    nextStep: 'That call makes it.',
  });
}

function vanished(partition: number): RelayError {
  return new RelayError('MIRROR_POSITION_LOST', {
    message: 'Its cursor row is gone from the target, which may have been emptied or replaced by another.',
    nextStep: `Check the sink's url. If the target is right, run "dts-relay seek --partition ${partition} --to earliest", and then load its tables afresh.`,
  });
}
