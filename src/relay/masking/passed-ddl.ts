// A seek gives up changes, but a rename among them still decides which columns are masked afterwards.
import { toRelayError } from '../../core/errors.js';
import type { SinkState } from '../checkpoint/documents.js';
import { readFrom } from '../position/cursor.js';
import type { Stream } from '../reading/reader.js';
import { scan } from '../reading/scan.js';
import type { Track } from '../track.js';

/** What to store as `unstudied` when the track is about to be placed. */
export function unstudiedAfterMove({ route, state }: Track): SinkState['unstudied'] {
  if (!route.masks) return undefined;
  const cursor = state.move && 'seek' in state.move ? state.position?.cursor : undefined;
  return state.unstudied ?? (cursor && { cluster: cursor.cluster, offset: cursor.topic ? 0 : readFrom(cursor) });
}

/** Shows the masks the DDL before `offset` that they have not seen. False means that a later call must go on. */
export async function studyPassedDdl(track: Track, stream: Stream, offset: number): Promise<boolean> {
  const { call, route, state } = track;
  const { masks } = route;
  if (!masks || !state.unstudied) return true;
  const { cluster } = stream.log;
  const { earliest, end } = await stream.log.range();
  const isSameLog = state.unstudied.cluster === cluster && state.unstudied.offset <= end;
  const from = Math.max(earliest, isSameLog ? state.unstudied.offset : 0);
  // The partition's other sinks wait meanwhile, so this takes at most half of the time that is left.
  const deadline = (call.now + call.deadlines.bound) / 2;
  try {
    for await (const { steps, to } of from < offset ? scan(stream, from, call.sizes.chunk) : []) {
      masks.learn(steps.flatMap(({ message }) => message?.changes.filter(({ op }) => op === 'ddl') ?? []));
      await masks.save();
      if (to.offset >= offset) break;
      track.update({ unstudied: { cluster, offset: readFrom(to) } });
      if (readFrom(to) > from && (call.now >= deadline || call.isOver)) return false;
    }
  } catch (error) {
    // Damage that cannot be read is a common reason to seek.
    const { code, message } = toRelayError(error);
    if (!['BATCH_DAMAGED', 'MESSAGE_UNDECODABLE', 'MESSAGE_LOST'].includes(code)) throw error;
    stream.logger.warn(`The masks of sink "${route.name}" could not read all that its seek passed over. ${message}`);
  }
  track.update({ unstudied: undefined });
  return true;
}
