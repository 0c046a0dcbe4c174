import { type Clock, sleep } from '../../core/clock.js';
import { Wakeup } from '../wakeup.js';
import { type Chunk, isSameBookmark, type ReadOffset } from './chunk.js';
import type { ReadSizes } from './read-sizes.js';
import { type Connection, Reader } from './reader.js';
import { Recycler } from './recycler.js';

/** The reader's view of one sink's buffer. */
export interface Subscriber {
  /** Where reading goes on for it. */
  readonly tail: ReadOffset;
  readonly wantsMore: boolean;
  /** Neither it nor its sink will look at a record before this offset again. It is undefined if that is not known. */
  readonly doneBefore: number | undefined;
  /** It takes the part of the chunk that follows its `tail`, if it has room. */
  offer(chunk: Chunk): void;
  /** Nothing more will come, since the connection has broken. */
  fail(error: unknown): void;
}

/**
 * Fetches and decodes one partition, over one connection, for all of its sinks in turn. What is read for one sink is
 * offered to all. So sinks at the same offset share the work, and one that fell behind rejoins by catching up.
 */
export class SharedReader {
  private readonly subscribers = new Set<Subscriber>();
  private readonly wakeup: Wakeup;
  private readonly recycler: Recycler;
  private readers: Reader[] = [];
  private failure: { readonly error: unknown } | undefined;
  private readonly running: Promise<void>;

  constructor(
    readonly connection: Connection,
    readonly sizes: ReadSizes,
    private readonly clock: Clock,
    /** Is told where each fetch says that the log ends. */
    private readonly noteEnd: (end: number) => void,
  ) {
    this.wakeup = new Wakeup(clock);
    this.recycler = new Recycler(sizes.ahead + sizes.shared);
    this.running = this.run().catch((error) => this.fail(error));
  }

  get isClosed(): boolean {
    return this.failure !== undefined;
  }

  subscribe(subscriber: Subscriber): void {
    if (this.failure) subscriber.fail(this.failure.error);
    else this.subscribers.add(subscriber);
    this.wake();
  }

  unsubscribe(subscriber: Subscriber): void {
    this.subscribers.delete(subscriber);
    // A write that was cut off may still be at work on its changes.
    this.recycler.stop();
  }

  /** Tells the reader that a subscriber may want more. */
  wake(): void {
    this.wakeup.wake();
  }

  /** The connection is never reopened, since the address may now lead to another cluster. */
  fail(error: unknown): void {
    if (this.failure) return;
    this.failure = { error };
    this.connection.log.close();
    for (const subscriber of this.subscribers) subscriber.fail(error);
    this.subscribers.clear();
    this.recycler.stop();
    this.wake();
  }

  async close(): Promise<void> {
    this.fail(new Error('the partition is no longer read'));
    await this.running;
  }

  private async run(): Promise<void> {
    for (let turn = 0; !this.failure; turn++) {
      const wanting = [...this.subscribers].filter(({ wantsMore }) => wantsMore);
      const next = wanting[turn % wanting.length];
      if (next) await this.readFrom(next.tail);
      else await this.wakeup.wait();
    }
  }

  private async readFrom(from: ReadOffset): Promise<void> {
    const { connection, sizes, clock } = this;
    const reader =
      this.readers.find(({ place }) => isSameOffset(place, from)) ??
      new Reader(connection, from, sizes.chunk, { fetchBytes: sizes.fetch, clock });
    this.recycler.recycle([...this.subscribers].map(({ doneBefore }) => doneBefore));
    const chunk = await reader.next();
    this.recycler.add(chunk);
    this.noteEnd(chunk.end);
    for (const subscriber of this.subscribers) subscriber.offer(chunk);

    const tails = [...this.subscribers].map(({ tail }) => tail);
    const others = this.readers.filter((other) => !isSameOffset(other.place, reader.place));
    this.readers = (chunk.halt ? others : [reader, ...others]).filter(({ place }) =>
      tails.some((tail) => isSameOffset(tail, place)),
    );
    // Decoding never waits, so without this a sink's answer would not be handled until the whole fetch was done.
    if (chunk.to.offset < chunk.end) await sleep(clock, 0);
  }
}

function isSameOffset(a: ReadOffset, b: ReadOffset): boolean {
  return a.offset === b.offset && isSameBookmark(a.bookmark, b.bookmark);
}
