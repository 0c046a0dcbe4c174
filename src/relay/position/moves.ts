import { captureLine } from '../../core/broker.js';
import { RelayError, toRelayError } from '../../core/errors.js';
import type { Start } from '../../core/start.js';
import { FORMAT, type Move, skippedSlot } from '../checkpoint/documents.js';
import { Reader, type Stream } from '../reading/reader.js';
import { forwards } from '../reading/records.js';
import type { Track } from '../track.js';
import { type Cursor, pass, readFrom, stopBefore } from './cursor.js';
import { type Placement, place } from './locate.js';
import { standingOf } from './proof.js';
import { checkComplete } from './time-search.js';
import { type Proof, proofOf } from './watermarks.js';

/** Well under DynamoDB's 400 KB an item. */
const PART_CHARACTERS = 100_000;
const SKIPS_LISTED = 100;

/** Places the track, after the seek or skip that waits for it. One that cannot be made is dropped, and the call fails. */
export async function placeAfterMove(track: Track, stream: Stream): Promise<Placement> {
  const { move } = track.state;
  if (!move) {
    const { since, rivals } = track.position;
    const placement = await place(track.call, stream, track.position);
    // Its epoch may have risen while it waited, and sequences carry that.
    if ((since !== undefined || rivals) && placement.waiting === undefined) await track.lease.save();
    return placement;
  }
  try {
    return await ('seek' in move ? seek(track, stream, move.seek) : skip(track, stream, move));
  } catch (caught) {
    const error = toRelayError(caught);
    if (error.kind !== 'halt') throw error;
    track.update({ move: undefined });
    const message = `The ${'seek' in move ? 'seek' : 'skip'} of sink "${track.route.name}" was dropped, and its cursor stays. ${error.message}`;
    throw new RelayError(error.code, { message, nextStep: error.nextStep });
  }
}

async function seek({ call, position, state }: Track, stream: Stream, start: Start): Promise<Placement> {
  const { log } = stream;
  const { cursor, search, epoch } = position;
  const wasSwitchKnown = search !== undefined || state.problem?.code === 'FAILOVER_UNPROVEN';
  const range = await log.range();
  const isReplaced = async (): Promise<boolean> =>
    cursor !== undefined && (await standingOf(cursor, log, range)) === 'replaced';
  // A new cluster's offsets can begin at 0, though its changes do not begin where the old one's did.
  if (start.at === 'time' && !wasSwitchKnown && (await isReplaced()))
    await checkComplete(stream, range, start.time, cursor);
  if (start.at === 'offsets' && !wasSwitchKnown && (await isReplaced())) {
    throw new RelayError('START_OUT_OF_RANGE', {
      message: `The cluster has changed, so the offset may mean another place in partition ${log.partition}.`,
      nextStep: 'Let a call find the cursor in the new cluster, then seek again.',
    });
  }
  const placement = await place(call, stream, { epoch: epoch + 1, start });
  const to = placement.waiting === undefined ? placement.position.cursor : undefined;
  const isBack = cursor && to && !wasSwitchKnown && to.offset <= cursor.offset && !(await isReplaced());
  return { ...placement, acceptance: { by: 'seek', losesChanges: !isBack } };
}

async function skip(track: Track, stream: Stream, request: Exclude<Move, { seek: Start }>): Promise<Placement> {
  const placement = await place(track.call, stream, track.position);
  const { cursor, epoch } = placement.position;
  // A restored backup and a failover can bring the cursor to the same epoch and offset in another log.
  const isSameLog = epoch === track.position.epoch && epoch === (request.epoch ?? epoch);
  const isWhereItWas = cursor?.offset === request.offset && cursor.index === request.index && isSameLog;
  // Accepting a table gives up no change, so the cursor may be anywhere.
  if (request.skip === 'nothing') return { ...placement, acceptance: { by: 'skip', changes: [] } };
  if (!cursor || placement.waiting || !isWhereItWas) {
    stream.logger.warn(`Sink "${track.route.name}" has left offset ${request.offset}, so nothing is skipped.`);
    return placement;
  }

  const { steps, halt } = await new Reader(stream, cursor, 1).next();
  const [step] = steps;
  const record = step?.record ?? halt?.record;
  if (step && request.cause === 'MESSAGE_UNDECODABLE') {
    stream.logger.warn(`The message at offset ${request.offset} can now be read, so nothing is skipped.`);
    return placement;
  }
  if (!record) throw halt?.error ?? nothingToSkip(stream, cursor);
  await save(track, stream, readFrom({ ...cursor, bookmark: step ? step.before : cursor.bookmark }), proofOf(record));

  const end = { offset: record.offset + 1, bookmark: step?.after };
  const hasMore = request.skip === 'change' && cursor.index + 1 < (step?.message?.changes.length ?? 0);
  // After a record that cannot be read, the decoder begins afresh.
  const passed = step ?? { record, message: undefined, before: undefined, after: undefined };
  const changes = step?.message?.changes.slice(cursor.index, hasMore ? cursor.index + 1 : undefined);
  return {
    acceptance: { by: 'skip', changes },
    position: {
      epoch,
      cursor: hasMore ? stopBefore(cursor, [], passed, cursor.index + 1) : pass(cursor, [passed], end),
    },
  };
}

/** Keeps the message's records in the state, as a capture: that is the one place which an operator can always reach. */
async function save(track: Track, { log }: Stream, from: number, { offset, checksum }: Proof): Promise<void> {
  const { call, partition, state } = track;
  let capture = '';
  for await (const record of forwards(log, from, offset + 1)) capture += captureLine(partition, record);
  const message = { offset, checksum, parts: Math.ceil(capture.length / PART_CHARACTERS) };
  for (let part = 0; part < message.parts; part++) {
    const text = capture.slice(part * PART_CHARACTERS, (part + 1) * PART_CHARACTERS);
    // It is there already if another change of the message was skipped.
    await call.retrying(() =>
      skippedSlot(call.relay, partition, message, part).swap(undefined, { format: FORMAT, text }),
    );
  }
  const others = state.skipped?.filter((other) => other.offset !== offset || other.checksum !== checksum) ?? [];
  track.update({ skipped: [...others, message].slice(-SKIPS_LISTED) });
}

function nothingToSkip({ log }: Stream, { offset }: Cursor): RelayError {
  return new RelayError('START_OUT_OF_RANGE', {
    message: `Partition ${log.partition} has no message at offset ${offset} yet.`,
    nextStep: 'Skip only when a sink has stopped at a message.',
  });
}
