import type { Change } from '../../core/change.js';
import type { Bookmark } from '../../core/format.js';
import type { Message } from '../../core/messages.js';
import type { DecodedRecord } from '../reading/decoded-records.js';
import { firstTimeOf, isTimed } from '../reading/scan.js';
import type { Cursor } from './cursor.js';
import { fingerprint } from './fingerprint.js';
import { hasHeartbeatBefore, type NewerEvents, repeatsFirstEvent, withNewerMessage } from './replays.js';
import { MARGIN_SECONDS, type Proof, proofOf, type Watermark, watermarkBefore } from './watermarks.js';

/** A shard may be this far behind the others. After that, the search stops waiting for it. */
export const SHARD_LAG_SECONDS = 3600;
/** The search of a shard ends after this many later messages, unless a heartbeat ends it sooner. */
const LATER_MESSAGES = 1000;

type Point = {
  readonly offset: number;
  readonly index: number;
  readonly time: number;
  readonly proof: Proof;
  readonly bookmark?: Bookmark;
  /** The shard gets this watermark if it goes on from here without a match. */
  readonly mark?: Watermark;
};

/** Holds what a search of the new log has found for one shard. This is a stored format. */
export type ShardOverlap = {
  readonly shard: string;
  highest: number;
  later: number;
  /** This point is just after the last change that was read from the old log. */
  match?: Point;
  /** This point is before a BEGIN that no change has followed yet. */
  begin?: Point;
  /** No unread change comes before this point. Going on from here can repeat changes. */
  fallback?: Point;
  /** It is kept from the first message that is not older than the watermark, as long as a replay could be proven. */
  newer?: NewerEvents;
  /** This old heartbeat follows newer messages. It becomes the fallback once the log proves that it is in a replay. */
  candidate?: Point;
};

interface OverlapRules {
  /** The search began at the log's first record. */
  readonly fromEarliest: boolean;
  /** The log may be the old one, cut by retention. Then a heartbeat that is only a little older proves nothing. */
  readonly mayBeExpired: boolean;
}

/** Compares the messages of a new log with the watermarks of a cursor from the old log. */
export class Overlap {
  readonly findings: ShardOverlap[];

  constructor(
    private readonly marks: readonly Watermark[],
    findings: readonly ShardOverlap[],
    private readonly rules: OverlapRules,
  ) {
    this.findings = findings.map((overlap) => ({ ...overlap }));
  }

  add({ record, message, before }: DecodedRecord): void {
    if (!isTimed(message)) return;
    const { shard, time, heartbeat } = message;
    const pointAt = (index: number): Point => ({
      offset: record.offset,
      index,
      time: firstTimeOf(message),
      proof: proofOf(record),
      bookmark: before,
    });
    const fallback = (): Point => ({ ...pointAt(0), mark: watermarkBefore(message) });
    const mark = this.marks.find((candidate) => candidate.shard === shard);
    let overlap = this.overlapOf(shard);
    const isFirst = !overlap;
    if (!overlap) {
      overlap = { shard, highest: 0, later: 0 };
      this.findings.push(overlap);
      if (!mark) overlap.fallback = fallback();
    }

    if (mark && !isSettled(overlap)) {
      const match = message.changes.find((change) => isLastRead(mark, change));
      // Rows without a key can be identical. If such a row begins the log, an identical one may have been cut off.
      const mayHaveDuplicate = isFirst && match?.index === 0 && match.op !== 'ddl' && match.table.key === null;
      // A change that has not been read yet needs its BEGIN, or nothing would hold back the rest of its transaction.
      const begin = mark.last?.isNext && match?.index === 0 ? overlap.begin : undefined;
      if (match && !mayHaveDuplicate) overlap.match = begin ?? pointAt(match.index + (mark.last?.isNext ? 0 : 1));
      if (message.changes.length > 0) overlap.begin = undefined;
      else if (mark.last?.isNext && message.controls.at(-1)?.kind === 'begin') overlap.begin = pointAt(0);

      if (heartbeat !== undefined && this.isBefore(mark, heartbeat, overlap.highest)) overlap.fallback ??= fallback();
      if (!overlap.fallback) this.followReplay(mark, overlap, message, fallback);
      // Without heartbeats, the last change may lie much later in the log than the watermark's time suggests.
      const isPastEnd = mark.hasHeartbeats && (heartbeat ?? 0) > searchEndOf(mark);
      // The only other outcome would be a halt, so the search reads a little further in case a replay follows.
      const awaitsReplay = this.rules.fromEarliest && !overlap.fallback && overlap.newer !== undefined;
      if (isPastEnd && !awaitsReplay) overlap.later += LATER_MESSAGES;
      else if (time > Math.max(mark.time, mark.last?.time ?? 0) + MARGIN_SECONDS) overlap.later++;
    }
    overlap.highest = Math.max(overlap.highest, time);
  }

  /** Returns the highest source time that the search has seen in the new log. */
  get highest(): number {
    return Math.max(0, ...this.findings.map((overlap) => overlap.highest));
  }

  /** Tells whether the search can end, because every shard is either found or given up. */
  get isComplete(): boolean {
    return this.marks.every((mark) => {
      const overlap = this.overlapOf(mark.shard);
      return overlap ? isSettled(overlap) : this.highest > mark.time + SHARD_LAG_SECONDS;
    });
  }

  /** Returns a watermark that the new log has not reached yet, but may still reach as it grows. */
  get awaited(): Watermark | undefined {
    if (this.rules.mayBeExpired && this.findings.length === 0) return undefined;
    return this.marks.find((mark) => {
      const overlap = this.overlapOf(mark.shard);
      if (overlap?.match) return false;
      if (this.highest < mark.time) return true;
      // The log may end in the middle of a replay, before the event that proves it.
      if (overlap?.candidate && overlap.newer && !overlap.fallback) return true;
      // A fallback shows that this is not the old log after retention.
      if (this.rules.mayBeExpired && !overlap?.fallback) return false;
      if (this.highest > mark.time + SHARD_LAG_SECONDS) return false;
      if (!overlap) return this.rules.fromEarliest;
      // The last change may still arrive while the log ends in the second in which that change was logged.
      return overlap.highest < latestSeenTime(mark) || overlap.highest === (mark.last?.loggedAt ?? mark.last?.time);
    });
  }

  get isExact(): boolean {
    return this.marks.every(({ shard }) => this.overlapOf(shard)?.match);
  }

  /** Returns the cursor from which to go on, or undefined if the overlap is unproven for some shard. */
  cursor(cluster: string | null): Cursor | undefined {
    const points = this.findings.flatMap(({ shard, match, fallback }) => {
      const point = match ?? fallback;
      return point ? [{ shard, ...point, isMatch: match !== undefined }] : [];
    });
    const [first] = points.toSorted((a, b) => a.offset - b.offset);
    if (!first || !this.marks.every((mark) => points.some(({ shard }) => shard === mark.shard))) return undefined;
    return {
      cluster,
      offset: first.offset,
      index: 0,
      proof: first.proof,
      bookmark: first.bookmark,
      ahead: points.map(({ shard, offset, index }) => ({ shard, offset, index })),
      // If changes will be repeated, the watermark moves back too. Otherwise a second failover could end the repeat
      // early.
      marks: points.map(({ shard, time, isMatch, mark: before = { shard, time } }) => {
        const mark = this.marks.find((candidate) => candidate.shard === shard);
        return mark && isMatch ? { ...mark, proof: undefined } : before;
      }),
    };
  }

  /** Finds a fallback in a replay that begins before the watermark, although the log itself begins after it. */
  private followReplay(mark: Watermark, overlap: ShardOverlap, message: Message, pointHere: () => Point): void {
    const { newer, candidate, highest } = overlap;
    const { heartbeat, time = 0 } = message;
    if (newer && heartbeat !== undefined && this.isBefore(mark, heartbeat, 0) && hasHeartbeatBefore(message, newer))
      overlap.candidate ??= pointHere();
    // A replay would have reached the first of the newer events by now.
    if (newer && (heartbeat ?? 0) > Math.max(highest, newer.first.time + MARGIN_SECONDS)) overlap.candidate = undefined;
    if (newer && candidate && repeatsFirstEvent(message, newer)) overlap.fallback = candidate;
    else if (time >= mark.time && (newer || highest < mark.time)) overlap.newer = withNewerMessage(newer, message);
  }

  private overlapOf(shard: string): ShardOverlap | undefined {
    return this.findings.find((overlap) => overlap.shard === shard);
  }

  /**
   * Tells whether no unread change can come before this heartbeat. `highest` is the highest time before it in the log.
   * A change's own time proves nothing, because it may be much older than the moment when it was logged.
   */
  private isBefore({ time, first, last }: Watermark, heartbeat: number, highest: number): boolean {
    if (this.rules.mayBeExpired) return heartbeat < time - MARGIN_SECONDS && highest < time;
    // One second can have two heartbeats, so a change of that second may lie after the first and before this one.
    if (heartbeat < time && highest < time) return true;
    const mayFollowNext = last?.isNext === true && (last.loggedAt ?? last.time) <= heartbeat;
    return first !== undefined && heartbeat <= first && highest < first && !mayFollowNext;
  }
}

/**
 * Returns the latest time that the old log was seen to reach. That can be the time of the next, unread change, unless
 * it is too far ahead to be believed.
 */
function latestSeenTime({ time, last }: Watermark): number {
  const next = last?.isNext ? (last.loggedAt ?? last.time) : time;
  return next > time && next < time + SHARD_LAG_SECONDS ? next : time;
}

/**
 * Returns the time at which the search can end. If the old log lacked some heartbeats, the last change can really be
 * later than the watermark.
 */
function searchEndOf(mark: Watermark): number {
  const dated = mark.last?.time ?? 0;
  return Math.max(latestSeenTime(mark), dated < mark.time + SHARD_LAG_SECONDS ? dated : 0) + MARGIN_SECONDS;
}

function isSettled({ match, later }: ShardOverlap): boolean {
  return match !== undefined || later >= LATER_MESSAGES;
}

function isLastRead({ last }: Watermark, change: Change): boolean {
  return change.origin.time === last?.time && fingerprint(change) === last.fingerprint;
}
