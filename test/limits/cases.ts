// Each stated limit. `offer(n)` gives the product an input of that size, and throws what the product throws.
import { gzipSync } from 'node:zlib';
import { readBatches } from '../../src/broker/record-batches.js';
import { parseCapture, readCapture } from '../../src/cli/capture.js';
import { compileJob } from '../../src/config/job/compile.js';
import { readText, YamlFile } from '../../src/config/yaml-file.js';
import { crc32, crc32c } from '../../src/kernel/checksum.js';
import { wireTransform } from '../../src/runtime/transform.js';
import { ByteWriter } from '../../src/sandbox/kafka/byte-writer.js';
import { loadFormat } from '../../src/sources/formats.js';
import { parseDdl } from '../../src/sql/ddl/statement.js';
import { times } from '../fuzz/mutate.js';
import { CODECS, int32, javaSnappy } from '../fuzz/reference-codecs.js';
import * as a from '../sources/alibaba-bytes.js';
import { hex, kafkaRecord, readOne } from '../sources/records.js';
import * as t from '../sources/tencent-bytes.js';

const MIB = 2 ** 20;
const [alibaba, tencent] = [await loadFormat('alibaba-avro'), await loadFormat('tencent-protobuf')];
const repeated = (count, bytes) => Buffer.alloc(count * bytes.length, bytes);
const lines = (count, line) => times(count, line).join('\n');

function readFramed(body) {
  return [...readBatches(Buffer.concat([Buffer.alloc(8), int32(body.length), body]), 0, 0, [])];
}

function readBatch(codec, count, records) {
  const checked = Buffer.concat([Buffer.of(0, codec), int32(count - 1), Buffer.alloc(30), int32(count), records]);
  return readFramed(Buffer.concat([int32(0), Buffer.of(2), int32(crc32c(checked)), checked]));
}

function readOldMessages(count) {
  const packed = gzipSync(Buffer.alloc(count * 12));
  const checked = Buffer.concat([Buffer.of(0, 1), int32(-1), int32(packed.length), packed]);
  return readFramed(Buffer.concat([int32(crc32(checked)), checked]));
}

function recordWithHeaders(count) {
  const record = new ByteWriter()
    .raw(hex('000000 01 01'))
    .varint(count)
    .raw(Buffer.alloc(2 * count));
  return new ByteWriter().varintBytes(record.written()).written();
}

/** Each packs this many mebibytes of one letter. The frames are spelt out from the formats' specifications. */
const BOMBS = {
  Snappy: (mebibytes) => javaSnappy(...Array(16 * mebibytes).fill(hex(`808004 0061 ${'fe0100'.repeat(1023)} fa0100`))),
  LZ4: (mebibytes) =>
    Buffer.concat([
      hex('04224d18 604082'),
      repeated(16 * mebibytes, hex(`0b010000 1f61 0100 ${'ff'.repeat(256)} e7 50 6161616161`)),
      int32(0),
    ]),
  zstd: (mebibytes) => Buffer.concat([hex('28b52ffd 00 38'), repeated(8 * mebibytes, hex('020010 61')), hex('010000')]),
  gzip: (mebibytes) => repeated(mebibytes, gzipSync(Buffer.alloc(MIB, 'a'))),
};

function offerFragments(count, data, shardOf = (_index) => '') {
  const decoder = tencent.createDecoder(0);
  const sent = {};
  for (let offset = 0; offset < count; offset++) {
    const ShardId = shardOf(offset);
    sent[ShardId] = (sent[ShardId] ?? -1) + 1;
    decoder.read(
      kafkaRecord(t.envelope({ total: 2 ** 32 - 1, index: sent[ShardId], data }), { offset, headers: { ShardId } }),
    );
  }
}

/** A length-delimited field of Protobuf. */
function field(number, content) {
  const length = [];
  for (let left = content.length; left > 0; left >>>= 7) length.push((left & 127) | (left > 127 ? 128 : 0));
  return Buffer.concat([Buffer.of(number * 8 + 2, ...length), content]);
}

/** An entry, its event, the DML event and a row are four parts. */
const nullValues = (parts) => field(1, field(2, field(2, field(3, repeated(parts - 4, hex('1200'))))));

async function readLine(chunks) {
  for await (const _ of parseCapture(chunks, 'capture.jsonl'));
}

const yaml = (text) => new YamlFile('relay.yaml', text);
const where = (text) => wireTransform({ where: text }, { key: 'sinks.out', topics: [] });
const job = (query) =>
  compileJob(
    `CREATE TABLE v0 (id INT) WITH ('connector' = 'tdsql-subscribe', 'format' = 'protobuf', 'topic' = 't',
     'properties.bootstrap.servers' = 'h:1', 'properties.group.id' = 'g'); ${query}`,
    'job.sql',
  );

function ddl(sql) {
  const { kind, reason } = parseDdl(sql, 'shop');
  if (kind === 'opaque') throw Object.assign(new Error(reason), { code: 'opaque' });
}

const UNDECODABLE = 'MESSAGE_UNDECODABLE';

/** A name, the largest size that is taken, the offer, and the code and words of the refusal. */
export const LIGHT = [
  [
    'the inserts of a job',
    1000,
    (n) => job(lines(n, (i) => `SELECT id FROM v0 WHERE id = ${i};`)),
    'CONFIG_INVALID',
    'more than 1000 inserts',
  ],
  ['shards', 512, (n) => offerFragments(n, hex('00'), String), UNDECODABLE, 'more than 512 shards'],
  [
    'a ShardId',
    128,
    (n) => offerFragments(1, hex('00'), () => 'x'.repeat(n)),
    UNDECODABLE,
    'longer than 128 characters',
  ],
  [
    'open fragments',
    200_000,
    (n) => offerFragments(n, undefined, (i) => String(i % 2)),
    UNDECODABLE,
    'more than 200,000 fragments',
  ],
  [
    'Alibaba columns',
    10_000,
    (n) =>
      readOne(alibaba, a.avro({ columns: times(n, (i) => [`c${i}`, 253]), after: times(n, () => a.character('x')) })),
    UNDECODABLE,
    'more than 10,000 columns',
  ],
  [
    'Tencent columns',
    10_000,
    (n) =>
      readOne(
        tencent,
        t.whole(t.dml({ columns: times(n, (i) => [`c${i}`, '?', true]), rows: [{ after: times(n, t.int) }] })),
      ),
    UNDECODABLE,
    'more than 10,000 columns',
  ],
  [
    'an Alibaba name',
    1024,
    (n) => readOne(alibaba, a.avro({ name: 'shop.'.padEnd(n, 'x') })),
    UNDECODABLE,
    'longer than 1,024 characters',
  ],
  [
    'a Tencent name',
    1024,
    (n) => readOne(tencent, t.whole(t.dml({ columns: [['x'.repeat(n), 'int']] }))),
    UNDECODABLE,
    'longer than 1,024 characters',
  ],
  [
    'a list of keys',
    MIB,
    (n) => readOne(alibaba, a.avro({ tags: { pk_uk_info: ''.padEnd(n, '"PRIMARY":["') } })),
    UNDECODABLE,
    'larger than 1 MiB',
  ],
  [
    'a DDL statement',
    500_000,
    (n) => ddl(`ALTER TABLE t ADD (a INT${',a INT'.repeat(166_664)})${';'.repeat(n - 500_000)}`),
    'opaque',
    'more than 500,000 words',
  ],
  ['YAML nesting', 32, (n) => yaml(`${'['.repeat(n)}a${']'.repeat(n)}`), 'CONFIG_INVALID', 'nested more than 32 deep'],
  [
    'YAML nesting through aliases',
    32,
    (n) => yaml(`a0: &a0 x\n${lines(n - 1, (i) => `a${i + 1}: &a${i + 1} [*a${i}]`)}`),
    'CONFIG_INVALID',
    'nested more than 32 deep',
  ],
  [
    'YAML words',
    50_000,
    (n) => yaml(`[${'a,'.repeat(24_998)}a]${'\n#'.repeat(n - 50_000)}`),
    'CONFIG_INVALID',
    'more than 50,000 words',
  ],
  ['YAML aliases', 1000, (n) => yaml(`[&a a${', *a'.repeat(n)}]`), 'CONFIG_INVALID', 'more than 1,000 aliases'],
  ['an expression', 200, (n) => where(`${'NOT '.repeat(n - 1)}TRUE`), 'CONFIG_INVALID', 'nested more than 200 deep'],
  [
    'a regular expression',
    1000,
    (n) => where(`REGEXP(s, '${'a'.repeat(n)}')`),
    'CONFIG_INVALID',
    'more than 1000 characters',
  ],
  [
    'a query',
    100,
    (n) => job(`${'('.repeat(n)}SELECT id FROM v0${')'.repeat(n)}`),
    'CONFIG_INVALID',
    'nested more than 100 deep',
  ],
  [
    'the parts of a capture line',
    100_000,
    (n) =>
      readLine([Buffer.from(`{"partition":0,"offset":0,"timestamp":0,"value":null,"x":[0${',0'.repeat(n - 6)}]}`)]),
    'CAPTURE_INVALID',
    'more than 100,000 commas',
  ],
];

/** A name, an offer that is far past a limit, and the code and words of the refusal. */
export const FAR_PAST = [
  ['a configuration without end', () => readText('/dev/zero'), 'CONFIG_INVALID', 'larger than 1 MiB'],
  ['a million brackets of YAML', () => yaml('['.repeat(1e6)), 'CONFIG_INVALID', 'nested more than 32 deep'],
  [
    'a YAML list in a list, over and over',
    () => yaml(`${'- '.repeat(5e5)}a\nb: c`),
    'CONFIG_INVALID',
    'nested more than 32 deep',
  ],
  ['100,000 YAML keys', () => yaml(lines(1e5, (i) => `k${i}: a`)), 'CONFIG_INVALID', 'more than 50,000 words'],
  [
    'aliases that double',
    () => yaml(`a0: &a0 []\n${lines(30, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`)}`),
    'CONFIG_INVALID',
    'aliases written out',
  ],
  [
    'aliases of long text',
    () => yaml(`[&a ${'a'.repeat(9e5)}${', *a'.repeat(900)}]`),
    'CONFIG_INVALID',
    'aliases written out',
  ],
  ['an alias of itself', () => yaml('sinks: &a {x: *a}'), 'CONFIG_INVALID', 'an alias that it cannot follow'],
  ['an expression of brackets', () => where('('.repeat(2e5)), 'CONFIG_INVALID', 'nested more than 200 deep'],
  [
    'an expression of many terms',
    () => where(`1 IN (1${',1'.repeat(1e5)})`),
    'CONFIG_INVALID',
    'more than 100000 terms',
  ],
  [
    'views that double an expression',
    () => job(`${lines(60, (i) => `CREATE VIEW v${i + 1} AS SELECT id + id AS id FROM v${i};`)} SELECT id FROM v60`),
    'CONFIG_INVALID',
    /too large|terms/,
  ],
  [
    'views that double a query',
    () =>
      job(
        `${lines(60, (i) => `CREATE VIEW v${i + 1} AS SELECT id FROM v${i} UNION ALL SELECT id FROM v${i};`)} SELECT id FROM v60`,
      ),
    'CONFIG_INVALID',
    'too large once its views',
  ],
  [
    'a batch of 2^31 records',
    () => readBatch(0, 2 ** 31 - 1, hex('00')),
    'BATCH_DAMAGED',
    'more than 2,000,000 records',
  ],
  [
    'a record of 2,000,000 headers',
    () => readBatch(0, 1, recordWithHeaders(2e6)),
    'BATCH_DAMAGED',
    'more than 2,000,000 records',
  ],
  [
    '2,000,001 messages of the old format',
    () => readOldMessages(2e6 + 1),
    'BATCH_DAMAGED',
    'more than 2,000,000 records',
  ],
  [
    'a row of 10,000,000 NULLs',
    () => readOne(tencent, t.envelope({ data: nullValues(1e7) })),
    UNDECODABLE,
    'more than 5,000,000 entries',
  ],
  [
    '5,000,000 fields that are not known',
    () => readOne(tencent, t.envelope({ data: repeated(5e6, hex('7800')) })),
    UNDECODABLE,
    'holds no entry',
  ],
  ['a DDL text of 8,000,000 escapes, left open', () => ddl(`DROP '${'\\n'.repeat(8e6)}`), 'opaque', 'not closed'],
];

/** Like FAR_PAST, but each must fill a quarter of a gigabyte to find its limit. */
export const HEAVY = [
  ...Object.entries(BOMBS).map(([name, bomb]) => [
    `${name} that unpacks to 300 MiB`,
    () =>
      readBatch(
        CODECS.findIndex((codec) => codec.name === name.toLowerCase()),
        1,
        bomb(300),
      ),
    'BATCH_DAMAGED',
    'more than 256 MiB',
  ]),
  ['a fragment run without end', () => offerFragments(1e5, Buffer.alloc(MIB)), UNDECODABLE, 'larger than 256 MiB'],
  [
    '500 open runs without end',
    () => offerFragments(1e5, Buffer.alloc(MIB), (i) => String(i % 500)),
    UNDECODABLE,
    'hold more than 256 MiB',
  ],
  [
    'a capture line without end',
    async () => {
      for await (const _ of readCapture('/dev/zero'));
    },
    'CAPTURE_INVALID',
    'line 1: it is longer than 344 MiB',
  ],
];
