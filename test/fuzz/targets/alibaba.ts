import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import avsc from 'avsc';
import { loadFormat } from '../../../src/sources/formats.js';
import * as a from '../../sources/alibaba-bytes.js';
import { hex, kafkaRecord, TIME } from '../../sources/records.js';
import { isRightCell, type Sent } from '../cell-judge.js';
import { mutateBytes, mutateTree, pool, times } from '../mutate.js';
import { refusal, type Target } from '../target.js';
import { judgeUnwanted } from '../unwanted.js';

const format = await loadFormat('alibaba-avro');

// The vendor adds symbols and trailing fields, so the reference reads both enums as numbers and stops after the images.
const schema = JSON.parse(readFileSync(new URL('../../../proto/alibaba.avsc', import.meta.url), 'utf8'));
schema.fields.pop();
schema.fields.find(({ name }) => name === 'operation').type = 'int';
schema.fields.find(({ name }) => name === 'source').type.fields[0].type = 'int';
const writer = avsc.Type.forSchema(schema, { wrapUnions: true });
// It also takes longs beyond 2^53, such as a record's id.
const reference = avsc.Type.forSchema(JSON.parse(JSON.stringify(schema).replaceAll('"long"', '"int"')), {
  wrapUnions: true,
});

const [MYSQL, ORACLE, POSTGRESQL, MONGODB, DRDS] = [0, 1, 3, 4, 8];
const OPERATIONS = { 0: 'insert', 1: 'update', 2: 'delete', 3: 'ddl', 16: 'insert' };
const [BEGIN, COMMAND, HEARTBEAT, INIT] = [4, 10, 8, 16];
const CONTROLS = { 4: 'begin', 5: 'end', 6: 'end', 7: 'end', 8: 'heartbeat' };

/** For each source, a type number, the type that it stands for, and values. */
const COLUMNS = {
  [MYSQL]: [
    [3, 'integer', ...['0', '-2147483648', '0042'].map(a.integer)],
    [8, 'bigint', ...['18446744073709551615', '-7'].map(a.integer)],
    [16, 'bit', a.integer('-1'), a.binaryObject('BIT', hex('0102'))],
    [13, 'year', a.integer('2026'), a.dateTime(1901)],
    [246, 'decimal', ...['9.50', '0E-8', '-1.25E+3', '.5'].map(a.decimal)],
    [4, 'float', ...[1.1, 2 ** -20, 3e38].map(a.float)],
    [5, 'double', ...[0.1, -0, 5e-324].map(a.float)],
    [
      253,
      'text',
      a.character('\ufeffnaïve 😀'),
      a.character(hex('d6d0cec4'), 'gbk'),
      a.character(hex('e961'), 'latin1'),
    ],
    [254, 'text', a.character(hex('4e2d'), 'ucs2'), a.character(hex('a4a4'), 'big5'), a.character(hex('82a0'), 'sjis')],
    [252, 'binary', a.binaryObject('BLOB', hex('00ff80')), a.character(hex('ff'), 'binary')],
    [245, 'json', a.textObject('JSON', '{"n": 1}')],
    [255, 'geometry', a.geometry(hex('0101000000'))],
    [10, 'date', a.dateTime(2026, 1, 5), a.dateTime(0, 0, 0)],
    [11, 'time', a.time(-838, 59, 59), a.time(8, 0, 0, 120)],
    [12, 'datetime', a.dateTime(9999, 12, 31, 23, 59, 59, 999_999), a.character('2026-01-05 08:00:00.12')],
    [
      7,
      'timestamp',
      a.timestamp(TIME, 5),
      a.timestamp(0),
      a.zoned('+08:00', 2026, 1, 1, 0, 0, 0, 0),
      a.zoned('-01', 9999, 12, 31, 22),
    ],
  ],
  [POSTGRESQL]: [
    [16, 'boolean', a.character('t'), a.integer('0')],
    [1700, 'decimal', a.decimal('NaN'), a.decimal('1.5')],
    [17, 'binary', a.binaryObject('BYTEA', hex('00ff'))],
    [1082, 'date', a.dateTime(-44, 3, 15), a.character('infinity')],
    [1184, 'timestamp', a.timestamp(-1, 5), a.zoned('+08:05:43', 1900, 1, 1, 0, 0, 0, 0)],
    [1266, 'text', a.zoned('+08', null, null, null, 8, 0, 0, 0)],
  ],
  [ORACLE]: [
    [1, 'text', a.character('中', 'AL32UTF8'), a.character(hex('d6d0'), 'ZHS16GBK')],
    [180, 'datetime', a.dateTime(2026, 1, 5, 8, 0, 0, 5)],
    [183, 'text', a.dateTime(null, null, -3, 4, 0, 0, 5)],
  ],
};
const TYPES_BY_VALUE = [252, 253, 254, 255];

function soundRecord(dice) {
  const sourceType = dice.pick([MYSQL, MYSQL, MYSQL, MYSQL, POSTGRESQL, ORACLE, MONGODB]);
  const operation = dice.pick([0, 0, 0, 1, 1, 1, 2, INIT, 3, BEGIN, 5 + dice.below(3), HEARTBEAT]);
  const columns = times(1 + dice.below(5), () => dice.pick(COLUMNS[sourceType] ?? COLUMNS[MYSQL]));
  const cell = ([, , ...values]) => (dice.oneIn(8) ? dice.pick([null, a.ABSENT]) : dice.pick(values));
  const image = () => (sourceType === MONGODB ? { string: '{"_id":1}' } : { array: columns.map(cell) });
  const isRow = operation <= 2 || operation === INIT;
  return {
    version: 0,
    id: dice.below(2 ** 40),
    sourceTimestamp: TIME,
    sourcePosition: '900@12',
    safeSourcePosition: '',
    sourceTxid: dice.pick(['0', '77']),
    source: { sourceType, version: '8' },
    operation,
    objectName: { string: 'shop.orders' },
    processTimestamps: dice.oneIn(4) ? { array: [TIME] } : null,
    tags: dice.pick([
      {},
      { pk_uk_info: '{"PRIMARY":["c0"]}' },
      { l_db_name: 'd', l_tb_name: 't', other: 'x' },
      { GTID: 'a:1', server_id: '9' },
    ]),
    fields: isRow ? { array: columns.map(([dataTypeNumber], i) => ({ name: `c${i}`, dataTypeNumber })) } : null,
    beforeImages: operation === 1 || operation === 2 ? image() : null,
    afterImages: operation === 3 ? { string: 'DROP TABLE t' } : isRow && operation !== 2 ? image() : null,
  };
}

const soundRecords = pool(2000, (dice) => {
  const record = soundRecord(dice);
  return { record, bytes: writer.toBuffer(record) };
});

const BEGINS = [{}, { tags: { GTID: 'b:2' } }, { sourceTxid: '55', tags: { GTID: 'b:2' } }, { sourcePosition: '' }].map(
  (parts) => a.avro({ ...a.EMPTY, operation: 'BEGIN', sourcePosition: '400@12', ...parts }),
);

type Input = { value: Buffer; begin?: Buffer; earlier?: Buffer; isSound: boolean; isUnwanted: boolean };

export const alibaba: Target<Input> = {
  make(dice) {
    const { record, bytes } = soundRecords(dice);
    const kind = dice.below(100);
    const mutated = () => writer.toBuffer(mutateTree(dice, record, (key) => key === 'EmptyObject'));
    const value = kind === 0 ? bytes : kind < 25 ? mutated() : mutateBytes(dice, bytes);
    // What a decoder remembers of the sound record must not colour its reading of the other.
    const earlier = dice.oneIn(4) ? bytes : undefined;
    const begin = dice.oneIn(2) ? dice.pick(BEGINS) : undefined;
    return { value, begin, earlier, isSound: kind === 0, isUnwanted: dice.oneIn(8) };
  },

  judge({ value, begin, earlier, isSound, isUnwanted }) {
    const decoder = format.createDecoder(3);
    let open = null;
    for (const bytes of [begin, earlier].filter(Boolean)) {
      decoder.read(kafkaRecord(bytes));
      open = openAfter(open, reference.decode(bytes).value);
    }
    const bookmark = decoder.bookmark();
    let message;
    try {
      message = decoder.read(kafkaRecord(value));
    } catch (error) {
      if (isSound) throw error;
      if (isUnwanted) judgeUnwanted(format, value);
      return refusal(error, 'MESSAGE_UNDECODABLE');
    }
    if (value.length <= 2) assert.equal(message, undefined);
    else {
      const sent = reference.decode(value).value;
      compare(message, sent, open);
      assert.equal(decoder.bookmark()?.state.transaction ?? null, openAfter(open, sent), 'the open transaction');
    }
    if (isUnwanted) judgeUnwanted(format, value, message?.changes ?? [], bookmark);
    return true;
  },
};

/** A record names its transaction by its `sourceTxid`, unless that is 0, and otherwise by its GTID. */
function ownTransaction({ sourceTxid, tags }) {
  return (sourceTxid !== '0' && sourceTxid) || tags.GTID || null;
}

/** Gives the transaction that is open after a record. */
function openAfter(open, sent) {
  if (sent.operation === BEGIN) return ownTransaction(sent) ?? (sent.sourcePosition || null);
  return CONTROLS[sent.operation] === 'end' ? null : open;
}

function compareControls(message, sent): void {
  const kind = CONTROLS[sent.operation];
  const { server_id } = sent.tags;
  const control = {
    kind,
    index: 0,
    time: sent.sourceTimestamp,
    position: sent.sourcePosition || null,
    transaction: kind === 'begin' ? openAfter(null, sent) : null,
    serverId: (/^\d+$/.test(server_id) && server_id < 2 ** 32 && Number(server_id)) || undefined,
  };
  assert.deepEqual(message?.controls ?? [], kind ? [control] : [], 'control events');
}

function compare(message, sent, open) {
  assert(sent, 'avsc cannot read it');
  const { sourceType } = sent.source;
  const op = sent.operation === COMMAND && sourceType === MONGODB ? 'ddl' : OPERATIONS[sent.operation];
  assert.equal(message?.changes.length ?? 0, op ? 1 : 0, 'the count of changes');
  assert.equal(message?.heartbeat, (sent.operation === HEARTBEAT && sent.sourceTimestamp) || undefined, 'heartbeat');
  compareControls(message, sent);
  if (!op) return;

  const [change] = message.changes;
  const { time, position, transaction, snapshot, offset, partition } = change.origin;
  assert.equal(change.op, op);
  assert(time === sent.sourceTimestamp && message.time === time && offset === 40 && partition === 3, 'time and place');
  assert.equal(position, sent.sourcePosition || null, 'position');
  assert.equal(transaction, ownTransaction(sent) ?? (op === 'ddl' ? position : open), 'transaction');
  assert.equal(snapshot, sent.operation === INIT);
  if (op === 'ddl') return assert.equal(change.sql, sent.afterImages.string);

  const { table } = change;
  const [, database, name] = /^(\w+)\.(\w+)$/.exec(sent.objectName?.string) ?? [];
  if (name)
    assert(
      table.database === (sent.tags.l_db_name || database) && table.name === (sent.tags.l_tb_name || name),
      'name',
    );
  if (op === 'insert') assert.equal(change.before, null);
  if (op === 'delete') assert.equal(change.after, null);
  const images = [
    op !== 'insert' && [change.before, sent.beforeImages],
    op !== 'delete' && [change.after, sent.afterImages],
  ];
  if (!sent.beforeImages?.array && !sent.afterImages?.array) {
    for (const [cells, image] of images.filter(Boolean)) assert.equal(cells[0], image?.string);
    return;
  }

  const fields = sent.fields.array;
  assert.equal(table.columns.length, fields.length);
  for (const [i, { name, dataTypeNumber }] of fields.entries()) {
    assert.equal(table.columns[i].name, name);
    const type =
      !TYPES_BY_VALUE.includes(dataTypeNumber) &&
      COLUMNS[sourceType]?.find(([number]) => number === dataTypeNumber)?.[1];
    if (type && sourceType === MYSQL) assert.equal(table.columns[i].type, type);
  }
  if (!sent.tags.pk_uk_info) assert.equal(table.key, null);
  if (sent.tags.pk_uk_info === '{"PRIMARY":["c0"]}' && fields[0].name === 'c0') assert.deepEqual(table.key, [0]);
  for (const [cells, image] of images.filter(Boolean)) compareImage(cells, image?.array ?? [], table, sent);
}

const ALL_TYPES = 'bigint bit decimal double text binary date time datetime timestamp'.split(' ');

function compareImage(cells, image, table, sent): void {
  assert.equal(cells.length, image.length, 'the count of cells');
  const isNanos = ![MYSQL, POSTGRESQL, DRDS].includes(sent.source.sourceType) || sent.sourcePosition.includes('<->');
  const last = sent.afterImages?.array?.length ? sent.afterImages.array : image;
  for (const [i, cell] of image.entries()) {
    if (cell === null || cell.EmptyObject) assert.equal(cells[i], cell?.EmptyObject === 'NONE' ? undefined : null);
    else {
      const value = sentValue(cell.unwrap(), cell, isNanos);
      // Where values settle a column's type, the table shows that of the last one.
      const types = last === image ? [table.columns[i].type] : [table.columns[i].type, ...ALL_TYPES];
      if (!types.some((type) => isRightCell(cells[i], value, type))) {
        assert.fail(`wrong ${types[0]} cell: ${JSON.stringify(cells[i])} for ${JSON.stringify(cell)}`);
      }
    }
  }
}

function sentValue({ value, charset = '', timestamp, millis, timezone }, cell, isNanos): Sent {
  const time = cell.DateTime ?? cell.TimestampWithTimeZone?.value;
  if (time) return { parts: Object.values(time).map((part) => part?.int ?? 0), zone: timezone, isNanos };
  if (cell.Timestamp) return { instant: timestamp, fraction: millis };
  if (cell.Float) return { double: value };
  return Buffer.isBuffer(value) ? { bytes: value, charset } : { text: value };
}
