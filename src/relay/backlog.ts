import type { KafkaRecord } from '../core/broker.js';
import type { Change } from '../core/change.js';
import { toRelayError } from '../core/errors.js';
import {
  type Cursor,
  hasPassed,
  lastPassedOffset,
  type Place,
  pass,
  type Step,
  stopBefore,
} from './position/cursor.js';
import { type Chunk, isAtEnd, isSameBookmark, weightOf } from './reading/reader.js';

/** What has been read for one sink and not yet delivered. Its cursor never passes a change that is still pending. */
export class Backlog {
  /** Where reading for this sink goes on. */
  tail: Place;
  bytes = 0;
  isAtEnd = false;
  halt: Chunk['halt'];
  readonly pending: Change[] = [];
  private readonly steps: Step[] = [];
  /** The change that `prepare` could not handle. */
  private obstacle: Change | undefined;

  constructor(
    public cursor: Cursor,
    private readonly prepare: (change: Change) => Change | undefined,
    private readonly onPassed: ((records: KafkaRecord[]) => void) | undefined,
  ) {
    this.tail = { offset: cursor.offset, bookmark: cursor.bookmark };
  }

  /** Takes the part of the chunk from `tail` on, if it was decoded just as a reader from there would have. */
  take(chunk: Chunk): boolean {
    const { offset, bookmark } = this.tail;
    if (offset < chunk.from.offset || offset > chunk.to.offset) return false;
    const steps =
      offset === chunk.from.offset ? chunk.steps : chunk.steps.filter((step) => step.record.offset >= offset);
    const theirs = offset === chunk.from.offset ? chunk.from.bookmark : steps[0] ? steps[0].before : chunk.to.bookmark;
    if (!isSameBookmark(bookmark, theirs)) return false;

    this.tail = chunk.to;
    this.isAtEnd = isAtEnd(chunk);
    this.halt = chunk.halt;
    this.append(steps, lastPassedOffset(this.cursor));
    this.accept(0);
    return true;
  }

  /** Where the cursor would stand once the sink had the first `count` pending changes. */
  cursorAfter(count: number): Cursor {
    const next = this.pending[count] ?? this.obstacle;
    if (!next) return pass(this.cursor, this.steps, this.tail);
    const { offset } = next.origin;
    const whole = this.steps.findIndex(({ record }) => record.offset === offset);
    return stopBefore(this.cursor, this.steps.slice(0, whole), this.steps[whole] as Step, next.index);
  }

  /** The sink has the first `count` pending changes. Moves the cursor up to the next, over all that it does not want. */
  accept(count: number): void {
    this.cursor = this.cursorAfter(count);
    this.pending.splice(0, count);
    const { offset } = this.cursor;
    const kept = this.steps.findIndex(({ record }) => record.offset >= offset);
    const passed = this.steps.splice(0, kept < 0 ? this.steps.length : kept);
    for (const step of passed) this.bytes -= weightOf(step);
    this.onPassed?.(passed.map((step) => step.record));
  }

  private append(steps: readonly Step[], passedUpTo: number): void {
    for (const step of steps) {
      this.steps.push(step);
      this.bytes += weightOf(step);
      if (!step.message) continue;
      const isNew = step.record.offset > passedUpTo;
      for (const change of step.message.changes) if (isNew || !hasPassed(this.cursor, change)) this.add(change);
    }
  }

  private add(change: Change): void {
    if (this.obstacle) return;
    try {
      const prepared = this.prepare(change);
      if (prepared) this.pending.push(prepared);
    } catch (error) {
      this.obstacle = change;
      this.isAtEnd = false;
      this.halt = { error: toRelayError(error), record: undefined };
    }
  }
}
