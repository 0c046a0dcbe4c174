import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import kafkajs from 'kafkajs';
import Message from 'kafkajs/src/protocol/message/v1/index.js';
import crc32c from 'kafkajs/src/protocol/recordBatch/crc32C/index.js';
import Record from 'kafkajs/src/protocol/recordBatch/record/v0/index.js';
import batches from 'kafkajs/src/protocol/recordBatch/v0/index.js';
import { describe, expect, it } from 'vitest';
import { readBatches } from '../../src/broker/record-batches.js';

const TIME = 1767600000000;
const [ABORT, COMMIT] = [0, 1];
const Position = { CRC: 17, ATTRIBUTES: 21, COUNT: 57 };
const Attribute = { LOG_APPEND_TIME: 0x08, CONTROL: 0x20 };

/** Written by kafkajs's producer. Each record's value is its offset. */
async function batch(firstOffset, count, { producer, key = null, ...options } = {}) {
  const records = Array.from({ length: count }, (_, i) =>
    Record({ offsetDelta: i, timestampDelta: i, key, value: String(firstOffset + i) }),
  );
  const encoder = await batches.RecordBatch({
    firstOffset,
    lastOffsetDelta: count - 1,
    firstTimestamp: TIME,
    maxTimestamp: TIME + 99,
    transactional: producer !== undefined,
    producerId: producer ?? -1,
    records,
    ...options,
  });
  return encoder.buffer;
}

/** Changes a batch and makes its checksum right again. */
function edited(bytes, edit) {
  edit(bytes);
  bytes.writeUInt32BE(crc32c(bytes.subarray(Position.ATTRIBUTES)), Position.CRC);
  return bytes;
}

function withAttribute(bytes, attribute) {
  return edited(bytes, () =>
    bytes.writeInt16BE(bytes.readInt16BE(Position.ATTRIBUTES) | attribute, Position.ATTRIBUTES),
  );
}

async function marker(offset, producer, type) {
  return withAttribute(await batch(offset, 1, { producer, key: Buffer.of(0, 0, 0, type) }), Attribute.CONTROL);
}

async function joined(...parts) {
  return Buffer.concat(await Promise.all(parts));
}

function read(data, from = 0, aborted = []) {
  const all = [...readBatches(data, 3, from, aborted)];
  return {
    values: all.flatMap(({ records }) => Array.from(records, ({ value }) => Number(value))),
    next: all.at(-1)?.next,
  };
}

describe('record batches', () => {
  it('begin at the offset asked for', async () => {
    const data = await joined(batch(0, 2), batch(2, 3), batch(5, 1, { compression: kafkajs.CompressionTypes.GZIP }));
    expect(read(data, 3)).toEqual({ values: [3, 4, 5], next: 6 });
  });

  it('end before a batch that is cut off anywhere', async () => {
    const [whole, last] = [await batch(0, 2), await batch(2, 2)];
    for (let length = 0; length < last.length; length++) {
      expect(read(Buffer.concat([whole, last.subarray(0, length)]))).toEqual({ values: [0, 1], next: 2 });
    }
  });

  it('move past offsets that compaction has emptied', async () => {
    expect(read(await joined(batch(0, 1, { lastOffsetDelta: 4 }), batch(5, 0, { lastOffsetDelta: 2 })))).toEqual({
      values: [0],
      next: 8,
    });
  });

  it("take the broker's time where the topic keeps that", async () => {
    const [{ records }] = readBatches(withAttribute(await batch(0, 2), Attribute.LOG_APPEND_TIME), 0, 0, []);
    expect([...records].map(({ timestamp }) => timestamp)).toEqual([TIME + 99, TIME + 99]);
  });

  it('yield what is sound, then name the offset of a wrong checksum', async () => {
    const data = await joined(batch(0, 2), batch(2, 2));
    data[data.length - 2] ^= 1;
    const reading = readBatches(data, 3, 0, []);
    expect(reading.next().value.next).toBe(2);
    expect(() => reading.next()).toThrow(
      expect.objectContaining({
        code: 'BATCH_DAMAGED',
        offset: 2,
        message: 'The record batch at offset 2 of partition 3 is damaged: its checksum is wrong.',
        nextStep: expect.stringContaining('"dts-relay seek --to 3=4"'),
      }),
    );
  });

  it.each([
    {
      name: 'too high a count',
      edit: (bytes) => bytes.writeInt32BE(2_000_000, Position.COUNT),
      words: /ends too early/,
    },
    { name: 'too low a count', edit: (bytes) => bytes.writeInt32BE(1, Position.COUNT), words: /more records than/ },
    { name: 'a negative count', edit: (bytes) => bytes.writeInt32BE(-1, Position.COUNT), words: /negative/ },
    { name: 'a negative offset', edit: (bytes) => bytes.writeBigInt64BE(-9n, 0), words: /out of range/ },
    { name: 'two records at one offset', edit: (bytes) => bytes.writeInt8(0, bytes.length - 5), words: /out of order/ },
    {
      name: 'a control record without a key',
      edit: (bytes) => bytes.writeInt16BE(Attribute.CONTROL, Position.ATTRIBUTES),
      words: /control record/,
    },
    { name: 'an unknown codec', edit: (bytes) => bytes.writeInt16BE(7, Position.ATTRIBUTES), words: /number 7/ },
    { name: 'a negative length', edit: (bytes) => bytes.writeInt32BE(-1, 8), words: /negative/ },
    { name: 'a newer format', edit: (bytes) => bytes.writeInt8(3, 16), words: /format, 3, is unknown/ },
    { name: 'a record past its last offset', edit: (bytes) => bytes.writeInt32BE(0, 23), words: /outside/ },
  ])('refuse $name', async ({ edit, words }) => {
    const data = edited(await batch(0, 2), edit);
    expect(() => read(data)).toThrow(
      expect.objectContaining({ code: 'BATCH_DAMAGED', message: expect.stringMatching(words) }),
    );
  });

  it('notice any one changed byte under the checksum', async () => {
    const sound = await batch(0, 3);
    const changes = [fc.integer({ min: Position.CRC, max: sound.length - 1 }), fc.integer({ min: 1, max: 255 })];
    const property = fc.property(...changes, (position, bits) => {
      const data = Buffer.from(sound);
      data[position] ^= bits;
      expect(() => read(data)).toThrow(/checksum is wrong/);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('refuse a control batch that counts more records than it holds', async () => {
    const data = edited(await marker(0, 1, COMMIT), (bytes) => bytes.writeInt32BE(2, Position.COUNT));
    expect(() => read(data)).toThrow(/ends too early/);
  });

  it('refuse a compressed message of the old format that wraps none', () => {
    const message = Message({ compression: 1, timestamp: TIME, key: null, value: gzipSync('') }).buffer;
    const data = Buffer.concat([Buffer.of(0, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, message.length), message]);
    expect(() => read(data)).toThrow(/not a list of messages/);
  });

  it('notice a changed byte in a message of the old format', () => {
    const message = Message({ timestamp: TIME, key: null, value: '7' }).buffer;
    const data = Buffer.concat([Buffer.of(0, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, message.length), message]);
    expect(read(data)).toEqual({ values: [7], next: 8 });
    data[data.length - 1] ^= 1;
    expect(() => read(data)).toThrow(/checksum is wrong/);
  });
});

describe('transactions that overlap', () => {
  const log = () =>
    joined(
      batch(0, 1, { producer: 1 }), // committed at 2
      batch(1, 1, { producer: 2 }), // aborted at 7
      marker(2, 1, COMMIT),
      batch(3, 1, { producer: 1 }), // aborted at 6
      batch(4, 1),
      batch(5, 1, { producer: 2 }),
      marker(6, 1, ABORT),
      marker(7, 2, ABORT),
      batch(8, 1, { producer: 2 }), // committed at 10
      batch(9, 1, { producer: 1 }), // aborted at 11
      marker(10, 2, COMMIT),
      marker(11, 1, ABORT),
    );
  // A broker lists them in the order in which they ended.
  const aborted = [
    { producer: 1n, firstOffset: 3 },
    { producer: 2n, firstOffset: 1 },
    { producer: 1n, firstOffset: 9 },
  ];

  it.each([
    { from: 0, values: [0, 4, 8] },
    { from: 5, values: [8] },
    { from: 9, values: [] },
  ])('give only committed records from offset $from', async ({ from, values }) => {
    expect(read(await log(), from, aborted)).toEqual({ values, next: 12 });
  });
});
