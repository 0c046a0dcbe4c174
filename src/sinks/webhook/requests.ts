import type { Batch, BatchItem } from '../../core/sink.js';
import type { Body } from '../lines.js';
import { type Lane, lanesOf } from './lanes.js';

export interface Limits {
  /** These two limit each request. */
  readonly changes: number;
  readonly bytes: number;
  /** This many may be in flight. */
  readonly requests: number;
}

export interface Request {
  readonly lane: Lane;
  /** This is undefined if the output has no message for any of the changes. */
  readonly body: Buffer | undefined;
}

/** These requests may be in flight together. They deal with the first `count` changes of a batch. */
export interface Flight {
  readonly requests: readonly Request[];
  readonly count: number;
}

/** Changes differ in size, so we plan to fill only this part of a body. */
const FILL = 0.9;

/** Turns the start of a batch into requests that keep to the limits. */
export class RequestPlanner {
  readonly batchSize: number;
  /** This is the size of a change in the last flight. A size is known only once the change has been written. */
  private bytesEach = 1;

  constructor(
    private readonly bodyOf: (batch: Batch<BatchItem>) => Body,
    private readonly limits: Limits,
  ) {
    this.batchSize = limits.changes * limits.requests;
  }

  plan(batch: Batch<BatchItem>): Flight {
    const { changes, bytes, requests } = this.limits;
    const size = Math.max(1, Math.min(changes, Math.floor((FILL * bytes) / this.bytesEach)));
    const lanes = batch.changes.length > size ? lanesOf(batch.changes, requests, size) : [];
    const count = lanes.reduce((sum, lane) => sum + lane.length, 0);
    if (count > size) return this.flightOf(batch, lanes, count);
    // One request keeps all order by itself, so it may hold DDL and commit marks among its rows.
    const most = Math.min(batch.changes.length, changes);
    const length = batch.boundaries?.findLast((boundary) => boundary <= most) ?? most;
    return this.flightOf(batch, [Array.from({ length }, (_, index) => index)], length);
  }

  /** The flight ends before the first change that does not fit into its lane's request, even if that is before `end`. */
  flightOf(batch: Batch<BatchItem>, lanes: readonly Lane[], end: number): Flight {
    let count = Math.min(end, ...lanes.map((lane) => lane[this.limits.changes] ?? end));
    const requestOf = (whole: Lane): Request => {
      const lane = whole.filter((index) => index < count);
      const body = this.bodyOf({ ...batch, changes: lane.map((index) => batch.changes[index] as BatchItem) });
      count = lane[body.count] ?? count;
      return { lane: lane.slice(0, body.count), body: body.bytes };
    };
    const drafts = lanes.map(requestOf);
    this.noteSizes(drafts);
    // A later lane may have moved the end to before the last change of an earlier one.
    const requests = drafts.map((draft) => ((draft.lane.at(-1) ?? 0) < count ? draft : requestOf(draft.lane)));
    return { requests: requests.filter(({ lane }) => lane.length > 0), count };
  }

  private noteSizes(requests: readonly Request[]): void {
    const bytes = requests.reduce((sum, { body }) => sum + (body?.length ?? 0), 0);
    if (bytes > 0) this.bytesEach = bytes / requests.reduce((sum, { lane }) => sum + lane.length, 0);
  }
}
