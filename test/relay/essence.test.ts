import fc from 'fast-check';
import { expect, it } from 'vitest';
import { RecordView } from '../../src/core/broker.js';
import { EventFacts, Messages } from '../../src/core/messages.js';
import { cursorAt, pass } from '../../src/relay/position/cursor.js';
import { DecodedRecords } from '../../src/relay/reading/decoded-records.js';
import { origin, rowChange } from '../support/changes.js';

const TIME = 1_700_000_000;
const seconds = fc.constantFrom(0, 0, 0, 0, 1, -5, 100);
const message = fc.record({
  shard: fc.constantFrom('a', 'a', 'a', 'b'),
  time: fc.option(seconds, { freq: 10 }),
  heartbeat: fc.oneof({ arbitrary: fc.constant(null), weight: 6 }, seconds),
  changes: fc.nat(2),
});

function decodedOf(list) {
  const messages = new Messages('tencent-protobuf', 0);
  const decoded = new DecodedRecords(messages);
  const records = list.map((one, offset) => ({
    offset,
    timestamp: offset,
    headers: {},
    value: Buffer.from(one ? `record ${offset}` : 'x'),
  }));
  decoded.beginRun(records, 0, undefined);
  for (const [offset, one] of list.entries()) {
    messages.beginRecord(new RecordView().show(records[offset]));
    if (one) {
      const [time, heartbeat] = [one.time, one.heartbeat].map((own) => (own === null ? -1 : TIME + own));
      messages.beginMessage(one.shard);
      messages.addEvent(new EventFacts());
      for (let index = 0; index < one.changes; index++)
        messages.addChange(rowChange({ index, origin: { ...origin, time, position: `${offset}.${index}` } }));
      messages.endMessage(time, heartbeat, 0);
    }
    decoded.add(undefined);
  }
  return decoded;
}

it('the essence of some records moves a cursor as all of them do', () => {
  let leftOut = 0;
  const list = fc.array(fc.option(message, { freq: 10 }), { minLength: 1, maxLength: 40, size: 'max' });
  const property = fc.property(list, fc.nat(), fc.nat(), fc.nat(40), (messages, first, second, aheadOffset) => {
    const decoded = decodedOf(messages);
    const [from, to] = [first, second].map((at) => at % (messages.length + 1)).sort((a, b) => a - b);
    const start = { ...cursorAt('c', 0), ahead: [{ shard: 'b', offset: aheadOffset, index: 0 }] };
    const cursor = pass(start, decoded.between(0, from), { offset: from });
    const essence = decoded.essence(from, to);
    leftOut += to - from - essence.length;
    expect(pass(cursor, essence, { offset: to })).toEqual(pass(cursor, decoded.between(from, to), { offset: to }));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(leftOut).toBeGreaterThan(500);
});
