import { MAX_MESSAGE_BYTES } from '../../core/limits.js';
import type { Fragment } from './fragments.js';

/** A false count of fragments can claim only this many times the room that has been filled. */
const MOST_GROWTH = 16;

/** The fragments of an unfinished message, joined in the first `bytes` of `data`. */
export interface Run {
  readonly total: number;
  readonly openedAt: number;
  readonly count: number;
  readonly bytes: number;
  readonly data: Buffer;
}

/** Copies the fragment behind the earlier ones. Memory costs nothing until it is written, so room is made well ahead. */
export function joined(run: Run | undefined, { index, total, bytes, from, to }: Fragment): Buffer {
  const size = (run?.bytes ?? 0) + to - from;
  let data = run?.data;
  if (!data || size > data.length) {
    const likelySize = size + (total - index - 1) * (to - from);
    // Fragments that keep growing must not cause a copy each.
    const room = Math.max(Math.min(likelySize, MOST_GROWTH * size), size, 2 * (data?.length ?? 0));
    data = Buffer.allocUnsafeSlow(Math.min(room, MAX_MESSAGE_BYTES));
    run?.data.copy(data, 0, 0, run.bytes);
  }
  bytes.copy(data, run?.bytes ?? 0, from, to);
  return data;
}
