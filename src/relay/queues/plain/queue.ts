import type { Change } from '../../../core/change.js';
import type { Progress } from '../../checkpoint/documents.js';
import { Fifo } from '../../ordering/fifo.js';
import type { Cursor } from '../../position/cursor.js';
import type { Front, OnRecords, Permission, Queue, QueueSettings } from '../queue.js';
import type { Selector } from '../selector.js';
import type { PlainBuffer } from './buffer.js';

/** Passes one partition's changes on in the order of the log. It holds nothing back, so it needs no events. */
export class PlainQueue implements Queue {
  readonly buffers: readonly PlainBuffer[];
  progress: ReadonlyMap<number, Progress> = new Map();
  /** Such a sink has no transaction to leave open. */
  readonly isAtBoundary = true;
  readonly holdup = undefined;
  readonly holdsStatement = false;
  readonly isBlocked = false;
  private readonly items = new Fifo<Change>();
  /** These count from the first item that the queue has ever had. */
  private readonly boundaries = new Fifo<number>();
  private acceptedCount = 0;
  /** This is the cursor after `count` items. The sink may ask for it during a write, and then `accept` needs the same. */
  private step: { readonly count: number; readonly cursor: Cursor } | undefined;

  constructor(
    private readonly buffer: PlainBuffer,
    readonly settings: QueueSettings,
  ) {
    this.buffers = [buffer];
    this.step = { count: 0, cursor: buffer.cursor };
  }

  get isReading(): boolean {
    return this.buffer.isReading;
  }

  get isAtEnd(): boolean {
    return this.buffer.isAtEnd;
  }

  get hasItems(): boolean {
    return this.items.length > 0;
  }

  get halt(): Queue['halt'] {
    const { partition, halt } = this.buffer;
    return halt && { partition, halt };
  }

  take(buffer: PlainBuffer, selector: Selector): void {
    const { items, boundaries } = buffer.select(selector);
    // The cursor that stands before an item is not moved by what comes after that item.
    if (this.step && this.step.count >= this.items.length) this.step = undefined;
    this.items.pushAll(items);
    this.boundaries.pushAll(boundaries);
  }

  order(): void {
    const { isAtEnd, halt, boundaries } = this.buffer;
    if (!isAtEnd && !halt) return;
    boundaries.endAtLogEnd();
    this.boundaries.pushAll(boundaries.take());
  }

  makeRoom(): boolean {
    return false;
  }

  peek(most: number, permits?: Permission): Front {
    const { buffer } = this;
    const { partition } = buffer;
    const items = this.items.first(most);
    const isRefused = ({ origin: { shard, offset }, index }: Change): boolean =>
      !permits?.(partition, { shard, offset, index });
    const refused = permits ? items.findIndex(isRefused) : -1;
    if (refused >= 0) items.length = refused;
    const boundaries: number[] = [];
    for (let index = 0; index < this.boundaries.length; index++) {
      const count = (this.boundaries.at(index) as number) - this.acceptedCount;
      if (count > items.length) break;
      if (count > 0) boundaries.push(count);
    }
    const [item] = items;
    const first = item && { partition, at: buffer.offsetOf(item), isDdl: item.op === 'ddl' };
    return { items, boundaries, first, isInOrder: false };
  }

  progressAfter(count: number): ReadonlyMap<number, Progress> {
    const position = { epoch: this.settings.epoch, cursor: this.cursorAfter(count) };
    return new Map([[this.buffer.partition, { position, ordering: undefined }]]);
  }

  accept(count: number, onRecords?: OnRecords): void {
    const { buffer, boundaries } = this;
    const cursor = this.cursorAfter(count);
    this.progress = this.progressAfter(count);
    onRecords?.(buffer.partition, buffer.recordsBefore(cursor.offset));
    buffer.moveTo(cursor);
    this.items.remove(count);
    this.acceptedCount += count;
    let passed = 0;
    while (passed < boundaries.length && (boundaries.at(passed) as number) <= this.acceptedCount) passed++;
    boundaries.remove(passed);
    this.step = { count: 0, cursor };
  }

  close(): void {
    this.buffer.close();
  }

  private cursorAfter(count: number): Cursor {
    if (this.step?.count !== count) this.step = { count, cursor: this.buffer.cursorBefore(this.items.at(count)) };
    return this.step.cursor;
  }
}
