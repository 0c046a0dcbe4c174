import type { Change } from '../core/change.js';
import { digest } from '../core/digest.js';

type Mark = {
  readonly file: number;
  readonly position: number;
  /** This is the Kafka offset of the last change. */
  readonly offset: number;
  /** Identifies the first change at that position, where a repeat would do harm. */
  readonly first?: string;
};

/** A watermark is the furthest point to which a shard's binlog has been applied. */
export type Watermark = Mark & {
  readonly shard: string;
  readonly time: number;
  readonly isReplaying?: boolean;
  /** This is how far the replay has come. */
  readonly replayed?: Mark;
};

/** This matches Alibaba's `position@file` and Tencent's `name.file:position`. */
const BINLOG_POSITION = /^(?<position>\d+)@(?<file>\d+)$|\.(?<number>\d+):(?<end>\d+)$/;

/**
 * Notices when changes come again: the vendor has reread its binlog, or someone has sought back. Being wrong costs a
 * halt at worst, since a repeat is never dropped on this evidence.
 */
export function detectReplay(
  known: Watermark | undefined,
  change: Change,
): { isReplay: boolean; isRestart?: boolean; watermark: Watermark | undefined } {
  const { shard, time, offset, snapshot } = change.origin;
  const parts = snapshot ? undefined : BINLOG_POSITION.exec(change.origin.position ?? '')?.groups;
  if (!parts) return { isReplay: false, watermark: known };
  const [file, position] = [Number(parts.file ?? parts.number), Number(parts.position ?? parts.end)];
  const order = known ? file - known.file || position - known.position : 1;

  // A lower position at a later time is another server's binlog, after the source has failed over.
  if (!known || order > 0 || time > known.time) {
    const first = identify(change);
    return {
      isReplay: false,
      watermark: { shard, file, position, time: Math.max(time, known?.time ?? 0), offset, first },
    };
  }
  const isReplay = order < 0 || known.isReplaying === true || repeats(known, change);
  if (!isReplay) return { isReplay, watermark: { ...known, offset } };

  const last = known.replayed;
  const step = last ? file - last.file || position - last.position : 1;
  const isRestart = last !== undefined && (step < 0 || (step === 0 && repeats(last, change)));
  const replayed = { file, position, offset, first: step === 0 ? last?.first : identify(change) };
  return { isReplay, isRestart, watermark: { ...known, offset, isReplaying: true, replayed } };
}

/** Tells whether a change at the mark's own position has come before. */
function repeats({ first, offset }: Mark, change: Change): boolean {
  // Alibaba sends the rows of one event one after another, with one position and no row number.
  const { origin, op } = change;
  const isNextRow = origin.format === 'alibaba-avro' && op !== 'ddl' && origin.offset === offset + 1;
  return first !== undefined && !isNextRow && identify(change) === first;
}

function identify(change: Change): string | undefined {
  if (change.op === 'ddl') return digest(change.sql);
  const { table, row, before, after } = change;
  return table.key ? undefined : digest(table.database, table.name, JSON.stringify([row, before, after]));
}
