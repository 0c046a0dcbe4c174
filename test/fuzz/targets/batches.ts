import assert from 'node:assert/strict';
import kafkajs from 'kafkajs';
import crc32 from 'kafkajs/src/protocol/crc32.js';
import Decoder from 'kafkajs/src/protocol/decoder.js';
import Message from 'kafkajs/src/protocol/message/v1/index.js';
import readMessageSet from 'kafkajs/src/protocol/messageSet/decoder.js';
import crc32c from 'kafkajs/src/protocol/recordBatch/crc32C/index.js';
import Record from 'kafkajs/src/protocol/recordBatch/record/v0/index.js';
import readRecordBatch from 'kafkajs/src/protocol/recordBatch/v0/decoder.js';
import { readBatches } from '../../../src/broker/record-batches.js';
import { mutateBytes, pool, times } from '../mutate.js';
import { CODECS, int32 } from '../reference-codecs.js';
import { refusal, type Target } from '../target.js';

for (const number of [2, 3, 4]) kafkajs.CompressionCodecs[number] = () => ({ decompress: CODECS[number].read });

const TIME = 1_767_600_000_000;
const [FRAME_BYTES, MAGIC_AT] = [12, 16];
const int64 = (value) => Buffer.concat([int32(value / 2 ** 32), int32(value % 2 ** 32)]);
const framed = (offset, body) => Buffer.concat([int64(offset), int32(body.length), body]);

const contents = pool(500, (dice) => {
  const [count, codec, isLegacy] = [1 + dice.below(3), dice.oneIn(2) ? 0 : dice.below(5), dice.oneIn(5)];
  const record = (i) => {
    const [key, value] = [dice.pick([null, '\0\0\0\0']), dice.pick([null, '', `row ${i} `.repeat(4)])];
    if (isLegacy) return framed(i, Message({ timestamp: TIME, key, value }).buffer);
    return Record({
      offsetDelta: i,
      timestampDelta: i * 300,
      key,
      value,
      headers: dice.pick([{}, { ps: '7', ShardId: 'a' }]),
    }).buffer;
  };
  const records = Buffer.concat(times(count, record));
  return { count, codec, isLegacy, records, packed: CODECS[codec].write(records) };
});

function batchOf({ count, codec, isLegacy }, packed): Buffer {
  if (isLegacy && codec === 0) return packed;
  if (isLegacy) return framed(50, Message({ compression: codec, timestamp: TIME, key: null, value: packed }).buffer);
  const lead = [int32(0), Buffer.of(2), int32(0), Buffer.of(0, codec), int32(count - 1)];
  return framed(50, Buffer.concat([...lead, int64(TIME), int64(TIME + 900), Buffer.alloc(14), int32(count), packed]));
}

function* framesOf(data: Buffer) {
  for (let at = 0; at + FRAME_BYTES <= data.length; ) {
    const end = at + FRAME_BYTES + data.readUInt32BE(at + 8);
    if (end > data.length) return;
    yield data.subarray(at, end);
    at = end;
  }
}

/** Makes the checksums right again, so that the damage gets past them. */
function sealed(data: Buffer): Buffer {
  for (const frame of framesOf(data)) {
    if (frame.length > 21 && frame[MAGIC_AT] === 2) frame.writeUInt32BE(crc32c(frame.subarray(21)), 17);
    else if (frame.length > MAGIC_AT) frame.writeInt32BE(crc32({ buffer: frame.subarray(MAGIC_AT) }), FRAME_BYTES);
  }
  return data;
}

export const batches: Target<{ data: Buffer; isSound: boolean }> = {
  make(dice) {
    const content = contents(dice);
    const layer = dice.below(100);
    let { packed } = content;
    if (layer >= 70) {
      const records = mutateBytes(dice, content.records);
      packed = CODECS[content.codec].write(content.isLegacy ? sealed(records) : records);
    } else if (layer >= 50) packed = mutateBytes(dice, packed);
    const batch = batchOf(content, packed);
    return { data: sealed(layer > 0 && layer < 50 ? mutateBytes(dice, batch) : batch), isSound: layer === 0 };
  },

  async judge({ data, isSound }) {
    let read;
    try {
      read = [...readBatches(data, 3, 0, [])];
    } catch (error) {
      if (isSound) throw error;
      return refusal(error, 'BATCH_DAMAGED');
    }
    const records = read.flatMap((batch) => [...batch.records]);
    assert(
      records.every(({ offset }, i) => offset > (records[i - 1]?.offset ?? -1) && offset < read.at(-1).next),
      'order',
    );

    const expected = [];
    for (const frame of framesOf(data)) {
      const sent =
        frame[MAGIC_AT] === 2
          ? (await readRecordBatch(new Decoder(frame))).records
          : await readMessageSet(new Decoder(frame), frame.length);
      // A broker may begin a reply before the offset that was asked for.
      expected.push(
        ...sent.filter(
          (record) => !record.isControlRecord && Number(record.offset) > Number(expected.at(-1)?.offset ?? -1),
        ),
      );
    }
    assert.equal(records.length, expected.length, 'the count of records');
    for (const [i, record] of records.entries()) compare(record, expected[i], data);
    return read.length > 0;
  },
};

function compare({ offset, value, timestamp, headers }, sent, data): void {
  assert.deepEqual(value, sent.value);
  if (data[MAGIC_AT] !== 0) assert.equal(offset, Number(sent.offset));
  if (sent.magicByte !== 2) return;
  // A number holds neither side exactly beyond 2^53.
  if (Math.abs(timestamp) < 2 ** 50) assert.equal(timestamp, Number(sent.timestamp));
  for (const name of ['ps', 'ShardId'])
    assert.equal(headers[name], name in sent.headers ? String([sent.headers[name]].flat().at(-1) ?? '') : undefined);
}
