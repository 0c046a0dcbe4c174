// A heartbeat that is older than earlier messages of the log has two possible causes. In a replay, the vendor goes back
// in the binlog and sends everything again from there, so it is safe to go on from that heartbeat. If the source's clock
// was set back, unread changes may lie before it. Times cannot tell these cases apart, but binlog positions can.

import { areFromTwoServers, type BinlogPosition, binlogPositionOf, compareInBinlog } from '../../core/binlog.js';
import type { EventSource } from '../../core/change.js';
import type { Message } from '../../core/messages.js';

/** Describes one shard's messages in a new log that are not older than its watermark. It is stored with a search. */
export type NewerEvents = {
  /** This is an event of the first such message in the log. */
  readonly first: BinlogPosition;
  /** Of all their events, this one comes first in the binlog. */
  readonly lowest: BinlogPosition;
};

/** Adds a message. Returns undefined if its events cannot be ordered with the others, so no replay can be proven. */
export function withNewerMessage(known: NewerEvents | undefined, message: Message): NewerEvents | undefined {
  const positions = eventsOf(message).map(binlogPositionOf);
  const first = known?.first ?? positions[0];
  if (!first || positions.length === 0) return undefined;
  let lowest = known?.lowest ?? first;
  for (const position of positions) {
    if (!position || areFromTwoServers(position, first)) return undefined;
    if (compareInBinlog(position, lowest) < 0) lowest = position;
  }
  return { first, lowest };
}

/** Tells whether the message's first heartbeat comes before all the newer events in the binlog. */
export function hasHeartbeatBefore(message: Message, { lowest }: NewerEvents): boolean {
  const heartbeat = message.controls.find(({ kind, time }) => kind === 'heartbeat' && time === message.heartbeat);
  const position = heartbeat && binlogPositionOf(heartbeat);
  return position !== undefined && !areFromTwoServers(position, lowest) && compareInBinlog(position, lowest) < 0;
}

/**
 * Tells whether the message holds the first of the newer events again. A lower position alone does not prove a replay,
 * because positions also restart when the source switches servers. Only a replay brings the same event a second time.
 */
export function repeatsFirstEvent(message: Message, { first }: NewerEvents): boolean {
  return eventsOf(message).some((event) => {
    const position = event.time === first.time ? binlogPositionOf(event) : undefined;
    return position !== undefined && !areFromTwoServers(position, first) && compareInBinlog(position, first) === 0;
  });
}

function eventsOf({ controls, changes }: Message): EventSource[] {
  return [...controls, ...changes.map(({ origin }) => origin)];
}
