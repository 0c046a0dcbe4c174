import { sleep } from '../core/clock.js';
import { toRelayError } from '../core/errors.js';
import type { Call } from './call.js';
import type { Lease } from './checkpoint/lease.js';
import type { Lane } from './lane.js';
import type { Place } from './position/cursor.js';
import { placeAfterMove } from './position/moves.js';
import { isSameBookmark, Reader, type Stream } from './reading/reader.js';
import { POLL_MS } from './track.js';

/** Wakes the pump when a lane has changed. */
export class Bell {
  private wake: (() => void) | undefined;

  readonly ring = (): void => this.wake?.();

  async wait(call: Call, ms: number): Promise<void> {
    const cancel = call.relay.clock.after(ms, this.ring);
    call.caughtUp.addEventListener('abort', this.ring);
    await new Promise<void>((resolve) => {
      this.wake = resolve;
    });
    cancel();
    call.caughtUp.removeEventListener('abort', this.ring);
  }
}

/**
 * Reads one partition, over one connection, for all of its lanes in turn. Whatever is read for one lane is offered to
 * all, so lanes that stand together share each fetch and decode, and one that fell behind rejoins by catching up.
 */
export class Pump {
  hasRead = false;
  private readonly served = new Set<Lane>();
  private readers: Reader[] = [];
  private turn = 0;

  constructor(
    private readonly call: Call,
    private readonly stream: Stream,
    private readonly lease: Lease,
    private readonly lanes: readonly Lane[],
    private readonly bell: Bell,
  ) {}

  /** Whether the connection was of use to every lane, so that losing it is a new fault and not the same one again. */
  get hasServedAll(): boolean {
    return this.served.size > 0 && this.lanes.every((lane) => lane.isFinished || this.served.has(lane));
  }

  /** Returns when there is nothing more to do in this call. Throws if the connection fails. */
  async run(): Promise<void> {
    const { call, lanes, lease } = this;
    // Only now, with the lease, is it certain that no other call is still learning from this partition.
    for (const { masks } of call.relay.routes) if (masks) await masks.load();
    while (!lease.ended.aborted) {
      for (const lane of lanes) lane.resume();
      if (lanes.every((lane) => lane.hasSettled)) call.markCaughtUp(this.stream.log.partition);
      const hungry = lanes.filter((lane) => lane.isHungry);
      const unplaced = hungry.filter((lane) => !lane.tail);
      const next = hungry[this.turn++ % hungry.length]?.tail;
      if (unplaced.length > 0) await this.placeAll(unplaced);
      else if (next) await this.feed(next);
      else if (lanes.some((lane) => lane.isBusy || (call.keepsPolling && !lane.isFinished))) {
        const polls = lanes.map(({ nextPollAt }) => nextPollAt - call.now).filter((ms) => ms > 0);
        await this.bell.wait(call, Math.min(POLL_MS, ...polls));
      } else return;
    }
  }

  private async placeAll(lanes: readonly Lane[]): Promise<void> {
    const groups = new Map<string, Lane[]>();
    for (const lane of lanes) {
      const key = JSON.stringify([lane.track.position, lane.track.state.move && lane.track.route.name]);
      groups.set(key, [...(groups.get(key) ?? []), lane]);
    }
    for (const group of groups.values()) await this.placeTogether(group);
  }

  private async placeTogether(lanes: readonly Lane[]): Promise<void> {
    const { track } = lanes[0] as Lane;
    const stored = track.position;
    for (const lane of lanes) lane.isProven = false;
    try {
      const placement = await placeAfterMove(track, this.stream);
      await Promise.all(lanes.map((lane) => lane.attach(placement)));
      if (placement.waiting !== undefined) for (const lane of lanes) this.served.add(lane);
    } catch (caught) {
      const error = toRelayError(caught);
      if (error.kind !== 'halt') throw error;
      for (const lane of lanes) {
        lane.track.fail(error);
        // The next call searches afresh.
        if (stored.search) lane.track.update({ position: { ...stored, search: undefined } });
      }
    }
  }

  private async feed(from: Place): Promise<void> {
    const { sizes } = this.call;
    const reader =
      this.readers.find(({ place }) => isSamePlace(place, from)) ??
      new Reader(this.stream, from, sizes.chunk, sizes.fetch);
    const chunk = await reader.next();
    const { log } = this.lease;
    if (log) this.lease.log = { ...log, end: Math.max(log.end, chunk.end) };
    this.hasRead = true;
    for (const lane of this.lanes) if (lane.track.route.masks) await lane.study(chunk, this.stream);
    if (this.call.jobs.size > 0) for (const lane of this.lanes) await lane.complete(chunk);
    for (const lane of this.lanes) if (lane.offer(chunk)) this.served.add(lane);
    const others = this.readers.filter((other) => !isSamePlace(other.place, reader.place));
    this.readers = (chunk.halt ? others : [reader, ...others]).filter(({ place }) =>
      this.lanes.some(({ tail, isFinished }) => tail && !isFinished && isSamePlace(tail, place)),
    );
    // Decoding never waits, so without this a sink's answer would lie unread until the whole fetch was done.
    if (this.lanes.some((lane) => lane.isBusy)) await sleep(this.call.relay.clock, 0);
  }
}

function isSamePlace(a: Place, b: Place): boolean {
  return a.offset === b.offset && isSameBookmark(a.bookmark, b.bookmark);
}
