import type { Change } from '../../core/change.js';
import type { Bookmark, Message } from '../../core/format.js';
import type { DecodedRecord } from '../reading/reader.js';
import { firstTimeOf, isTimed } from '../reading/scan.js';
import type { Cursor } from './cursor.js';
import { hasHeartbeatBefore, type NewerEvents, repeatsFirstEvent, withNewerMessage } from './replays.js';
import { fingerprint, MARGIN_SECONDS, type Proof, proofOf, type Watermark, watermarkBefore } from './watermarks.js';

/** How far one shard may lag behind the others before we stop expecting it. */
export const SHARD_LAG_SECONDS = 3600;
/** In a stream without heartbeats, this many later messages show that a time has been passed. */
const LATER_MESSAGES = 1000;

type Point = {
  readonly offset: number;
  readonly index: number;
  readonly time: number;
  readonly proof: Proof;
  readonly bookmark?: Bookmark;
  /** For a shard that goes on from here without a match. */
  readonly mark?: Watermark;
};

/** What a search of the new log has learnt about one shard. */
export type Finding = {
  readonly shard: string;
  highest: number;
  later: number;
  /** Just after the last change that was read from the old log. */
  match?: Point;
  /** Certainly not after it. Going on from here can repeat changes. */
  fallback?: Point;
  /** It is kept from the first message that is not older than the watermark, as long as a replay could be proven. */
  newer?: NewerEvents;
  /** This old heartbeat follows newer messages. It becomes the fallback once the log proves that it is in a replay. */
  candidate?: Point;
};

interface OverlapRules {
  /** The search began at the log's first record. */
  readonly fromEarliest: boolean;
  /** This may be the old log after retention, where anything that is only a little older proves nothing. */
  readonly mayBeExpired: boolean;
}

/** Weighs the messages of a new log against the marks of a cursor from the old one. */
export class Overlap {
  readonly findings: Finding[];

  constructor(
    private readonly marks: readonly Watermark[],
    findings: readonly Finding[],
    private readonly rules: OverlapRules,
  ) {
    this.findings = findings.map((finding) => ({ ...finding }));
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
    let finding = this.findingOf(shard);
    const isFirst = !finding;
    if (!finding) {
      finding = { shard, highest: 0, later: 0 };
      this.findings.push(finding);
      if (!mark) finding.fallback = fallback();
    }

    if (mark && !isSettled(finding)) {
      const match = message.changes.find((change) => isLastRead(mark, change));
      // Rows without a key can be identical, so one that opens the log may not be the first of its kind.
      const mayHaveTwin = isFirst && match?.index === 0 && match.op !== 'ddl' && match.table.key === null;
      if (match && !mayHaveTwin) finding.match = pointAt(match.index + (mark.last?.isNext ? 0 : 1));

      if (heartbeat !== undefined && this.isBefore(mark, heartbeat, finding.highest)) finding.fallback ??= fallback();
      if (!finding.fallback) this.followReplay(mark, finding, message, fallback);
      // A mark that no heartbeat has dated may lie far later in the log than its time says.
      const isPastEnd = mark.hasHeartbeats && (heartbeat ?? 0) > searchEndOf(mark);
      // The only other outcome would be a halt, so the search reads a little further in case a replay follows.
      const awaitsReplay = this.rules.fromEarliest && !finding.fallback && finding.newer !== undefined;
      if (isPastEnd && !awaitsReplay) finding.later += LATER_MESSAGES;
      else if (time > Math.max(mark.time, mark.last?.time ?? 0) + MARGIN_SECONDS) finding.later++;
    }
    finding.highest = Math.max(finding.highest, time);
  }

  /** The highest source time in the new log so far. */
  get highest(): number {
    return Math.max(0, ...this.findings.map((finding) => finding.highest));
  }

  /** Whether reading further could change nothing. */
  get isComplete(): boolean {
    return this.marks.every((mark) => {
      const finding = this.findingOf(mark.shard);
      return finding ? isSettled(finding) : this.highest > mark.time + SHARD_LAG_SECONDS;
    });
  }

  /** A shard whose place the log, if it ends here, has not reached yet. */
  get awaited(): Watermark | undefined {
    if (this.rules.mayBeExpired && this.findings.length === 0) return undefined;
    return this.marks.find((mark) => {
      const finding = this.findingOf(mark.shard);
      if (finding?.match) return false;
      if (this.highest < mark.time) return true;
      // The log may end in the middle of a replay, before the event that proves it.
      if (finding?.candidate && finding.newer && !finding.fallback) return true;
      // A fallback shows that this is not the old log after retention.
      if (this.rules.mayBeExpired && !finding?.fallback) return false;
      if (this.highest > mark.time + SHARD_LAG_SECONDS) return false;
      if (!finding) return this.rules.fromEarliest;
      // The last change may still come for as long as the log ends within the second in which it was logged.
      return finding.highest < horizonOf(mark) || finding.highest === (mark.last?.loggedAt ?? mark.last?.time);
    });
  }

  get isExact(): boolean {
    return this.marks.every(({ shard }) => this.findingOf(shard)?.match);
  }

  /** Where to go on, or undefined if some shard's overlap is unproven. */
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
      // Where changes will be repeated, the marks go back with them: a second switch must not cut the repeat short.
      marks: points.map(({ shard, time, isMatch, mark: before = { shard, time } }) => {
        const mark = this.marks.find((candidate) => candidate.shard === shard);
        return mark && isMatch ? { ...mark, proof: undefined } : before;
      }),
    };
  }

  /** Finds a fallback in a replay that begins before the watermark, although the log itself begins after it. */
  private followReplay(mark: Watermark, finding: Finding, message: Message, pointHere: () => Point): void {
    const { newer, candidate, highest } = finding;
    const { heartbeat, time = 0 } = message;
    if (newer && heartbeat !== undefined && this.isBefore(mark, heartbeat, 0) && hasHeartbeatBefore(message, newer))
      finding.candidate ??= pointHere();
    // A replay would have reached the first of the newer events by now.
    if (newer && (heartbeat ?? 0) > Math.max(highest, newer.first.time + MARGIN_SECONDS)) finding.candidate = undefined;
    if (newer && candidate && repeatsFirstEvent(message, newer)) finding.fallback = candidate;
    else if (time >= mark.time && (newer || highest < mark.time)) finding.newer = withNewerMessage(newer, message);
  }

  private findingOf(shard: string): Finding | undefined {
    return this.findings.find((finding) => finding.shard === shard);
  }

  /** Whether no unread change can come before this heartbeat. A change's own time proves nothing: it may be far older. */
  private isBefore({ time, first }: Watermark, heartbeat: number, highest: number): boolean {
    if (this.rules.mayBeExpired) return heartbeat < time - MARGIN_SECONDS && highest < time;
    return (heartbeat < time && highest < time) || (first !== undefined && heartbeat <= first && highest <= first);
  }
}

/** How far the old log was seen to go. A change that is yet to be read can lie beyond the mark, or be dated at will. */
function horizonOf({ time, last }: Watermark): number {
  const next = last?.isNext ? (last.loggedAt ?? last.time) : time;
  return next > time && next < time + SHARD_LAG_SECONDS ? next : time;
}

/** Where the old log had lost heartbeats, the last change was dated ahead of the mark, and rightly so. */
function searchEndOf(mark: Watermark): number {
  const dated = mark.last?.time ?? 0;
  return Math.max(horizonOf(mark), dated < mark.time + SHARD_LAG_SECONDS ? dated : 0) + MARGIN_SECONDS;
}

function isSettled({ match, later }: Finding): boolean {
  return match !== undefined || later >= LATER_MESSAGES;
}

function isLastRead({ last }: Watermark, change: Change): boolean {
  return change.origin.time === last?.time && fingerprint(change) === last.fingerprint;
}
