import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { loadFormat } from '../../../src/sources/formats.js';
import { hex, kafkaRecord } from '../../sources/records.js';
import * as t from '../../sources/tencent-bytes.js';
import { isRightCell } from '../cell-judge.js';
import { mutateBytes, mutateTree, pool, times } from '../mutate.js';
import { refusal, type Target } from '../target.js';
import { judgeUnwanted } from '../unwanted.js';

const format = await loadFormat('tencent-protobuf');
// Damage in a part that no change is made from does no harm, so the reference reads those parts only when it needs them.
const { root } = protobuf.parse(
  readFileSync(new URL('../../../proto/tencent.proto', import.meta.url), 'utf8')
    .replace(/\b(?:Data|DmlEvent|DdlEvent|HeartbeatEvent|CheckpointEvent)(?= \w+ =)/g, 'bytes')
    .replace(/string(?= (?:fileName|gtid|schemaName = 9|tableName|sv))/g, 'bytes'),
);
const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const textOf = (bytes) => (bytes.length > 0 ? UTF8.decode(bytes) : '');
const decoded = (type, bytes = []) => type.decode(Buffer.from(bytes));
const [Envelope, Entries, DmlEvent, DdlEvent, Data] = ['Envelope', 'Entries', 'DmlEvent', 'DdlEvent', 'Data'].map(
  (name) => root.lookupType(name),
);
const [HeartbeatEvent, CheckpointEvent] = ['HeartbeatEvent', 'CheckpointEvent'].map((name) => root.lookupType(name));
const { BEGIN, COMMIT, ROLLBACK, DML, DDL, HEARTBEAT, CHECKPOINT } = root.lookupEnum('MessageType').values;
const CONTROLS = {
  [BEGIN]: 'begin',
  [COMMIT]: 'end',
  [ROLLBACK]: 'end',
  [HEARTBEAT]: 'heartbeat',
  [CHECKPOINT]: 'heartbeat',
};
const { NIL, NA, BYTES, STRING } = root.lookupEnum('DataType').values;

/** A declaration, the type that it stands for, and values. */
const COLUMNS = [
  ['int(11)', 'integer', t.int(-7), t.digits('UINT32', '4294967295')],
  ['bigint unsigned', 'bigint', t.digits('UINT64', '18446744073709551615')],
  ['bit(16)', 'bit', t.bytes(hex('0102')), t.digits('INT64', '-1')],
  ['year(4)', 'year', t.string('2026')],
  ['decimal(10,2)', 'decimal', t.digits('DECIMAL', '9.50'), t.digits('DECIMAL', '0E-8')],
  ['float', 'float', t.digits('FLOAT32', '1.10000002')],
  ['double', 'double', t.digits('FLOAT64', '-1e-300')],
  ['varchar(9)', 'text', t.string('\ufeffnaïve 😀'), t.string(hex('d6d0cec4'), 'gbk'), t.string(hex('e9'), 'latin1')],
  ["enum('a','b')", 'text', t.string('a', 'binary')],
  ['json', 'json', t.string('{"n": 1}')],
  ['blob', 'binary', t.bytes(hex('00ff80'))],
  ['date', 'date', t.string('0000-00-00'), t.string('2026-01-05')],
  ['time(3)', 'time', t.string('-838:59:59'), t.string('08:00:00.120')],
  ['datetime(6)', 'datetime', t.string('2026-01-05 08:00:00.000001')],
  ['timestamp', 'timestamp', t.string('2026-01-01 00:00:00.5 +08:00'), t.string('9999-12-31 22:00:00 -0100')],
  ['vector(3)', undefined, t.bytes(hex('01')), t.int(1)],
];
const TYPES = new Map(COLUMNS.map(([declared, type]) => [declared, type]));

function soundEntry(dice) {
  const kind = dice.pick(['INSERT', 'INSERT', 'UPDATE', 'UPDATE', 'DELETE', 'DDL', 'control', 'control']);
  const place = dice.oneIn(2) && { fileName: 'bin.7', position: dice.below(2 ** 40), gtid: 'a:1', serverId: 9 };
  if (kind === 'DDL') return t.ddl('DROP TABLE t');
  if (kind === 'control') {
    const type = dice.pick([BEGIN, COMMIT, ROLLBACK, HEARTBEAT, CHECKPOINT]);
    const checkpointEvent = dice.oneIn(4) ? {} : { fileName: Buffer.from('bin.8'), position: dice.below(2 ** 40) };
    return t.entry(type, type === CHECKPOINT ? { checkpointEvent } : {}, { ...place });
  }
  const columns = times(1 + dice.below(4), () => dice.pick(COLUMNS));
  const image = () => columns.map(([, , ...values]) => dice.pick(dice.oneIn(8) ? [t.NULL, t.ABSENT] : values));
  return t.dml({
    op: kind,
    columns: columns.map(([declared], i) => [`c${i}`, declared, dice.oneIn(3)]),
    rows: times(1 + dice.below(2), () => ({
      before: kind === 'INSERT' ? [] : image(),
      after: kind === 'DELETE' ? [] : image(),
    })),
    ...place,
  });
}

const soundMessages = pool(2000, (dice) => {
  const items = times(dice.oneIn(4) ? 2 : 1, () => soundEntry(dice));
  return { items, data: t.entries(...items), bytes: t.whole(...items) };
});

export const tencent: Target<{ value: Buffer; earlier?: Buffer; isSound: boolean; isUnwanted: boolean }> = {
  make(dice) {
    const { items, data, bytes } = soundMessages(dice);
    const kind = dice.below(100);
    let value = bytes;
    if (kind >= 45) value = mutateBytes(dice, bytes);
    else if (kind >= 25) value = t.envelope({ data: mutateBytes(dice, data) });
    else if (kind > 0) value = t.whole(...mutateTree(dice, { items }).items);
    // What a decoder remembers of the sound message must not colour its reading of the other.
    return { value, earlier: dice.oneIn(4) ? bytes : undefined, isSound: kind === 0, isUnwanted: dice.oneIn(8) };
  },

  judge({ value, earlier, isSound, isUnwanted }) {
    const decoder = format.createDecoder(3);
    if (earlier) decoder.read(kafkaRecord(earlier, { offset: 39 }));
    let message;
    try {
      message = decoder.read(kafkaRecord(value));
    } catch (error) {
      if (isSound) throw error;
      if (isUnwanted) judgeUnwanted(format, value);
      return refusal(error, 'MESSAGE_UNDECODABLE', 'MESSAGE_LOST');
    }
    const { version, total, data } = Envelope.decode(value);
    assert.equal(version, 1);
    if (total > 1) assert(!message?.changes, 'a fragment passed for a message');
    else compare(message, Entries.decode(Buffer.from(data)).items);
    if (isUnwanted) judgeUnwanted(format, value, message?.changes ?? []);
    return true;
  },
};

function compare(message, items): void {
  const changes = message.changes.values();
  const controls = [];
  let index = 0;
  const next = (header, op) => {
    const change = changes.next().value;
    assert(change?.op === op && change.index === index++, 'a change is missing, or of another kind');
    const { time, position, transaction, offset, partition } = change.origin;
    assert(time === header.timestamp && offset === 40 && partition === 3, 'time and place');
    assert((transaction ?? '') === textOf(header.gtid), 'transaction');
    assert.equal(position, header.fileName.length > 0 ? `${textOf(header.fileName)}:${header.position}` : null);
    return change;
  };
  for (const { header, event } of items) {
    if (header.messageType in CONTROLS) controls.push(controlOf(header, event, index));
    const dml = header.messageType !== DDL && decoded(DmlEvent, event?.dmlEvent);
    const ddl = header.messageType !== DML && decoded(DdlEvent, event?.ddlEvent);
    if (header.messageType === DML) {
      for (const [i, row] of dml.rows.entries()) {
        const change = next(header, ['insert', 'update', 'delete'][dml.dmlEventType]);
        assert(
          change.row === i &&
            change.table.database === textOf(header.schemaName) &&
            change.table.name === textOf(header.tableName),
          'name',
        );
        compareRow(change, row, dml.columns);
      }
    } else if (header.messageType === DDL) {
      const { sql, database } = next(header, 'ddl');
      assert(isRightCell(sql, { bytes: Buffer.from(ddl.sql), charset: '' }, 'text'), 'statement');
      assert.equal(database, ddl.schemaName || textOf(header.schemaName));
    } else assert(dml.rows.length + ddl.sql.length === 0, 'a change was passed over');
  }
  assert(changes.next().done, 'a change was made up');
  assert.deepEqual(message.controls, controls, 'control events');
  const beat = items.find(({ header }) => header.messageType === HEARTBEAT || header.messageType === CHECKPOINT);
  if (!beat || beat.header.timestamp) assert.equal(message.heartbeat, beat?.header.timestamp);
  for (const { header } of items) assert((message.time ?? 0) >= header.timestamp, "the message's time");
}

function controlOf(header, event, index) {
  const epoch = header.timestamp ? 0 : Number(decoded(HeartbeatEvent, event?.heartbeatEvent).epoch);
  const checkpoint = decoded(CheckpointEvent, event?.checkpointEvent);
  const place = [Number(checkpoint.position) > 0 && checkpoint, Object.hasOwn(header, 'position') && header].find(
    (candidate) => candidate && candidate.fileName.length > 0,
  );
  return {
    kind: CONTROLS[header.messageType],
    index,
    time: header.timestamp || (epoch < 2 ** 32 ? epoch : 0),
    position: place ? `${Buffer.from(place.fileName)}:${place.position}` : null,
    transaction: String(Buffer.from(header.gtid)) || null,
    serverId: Number(BigInt.asUintN(32, BigInt(String(header.serverId)))) || undefined,
  };
}

function compareRow({ op, table, before, after }, { oldColumns, newColumns }, columns): void {
  assert.equal(table.columns.length, columns.length);
  for (const [i, { name, originalType, isKey }] of columns.entries()) {
    assert(table.columns[i].name === name && table.columns[i].declared === String(Buffer.from(originalType)), 'column');
    assert.equal(table.key?.includes(i) ?? false, isKey);
  }
  if (op === 'insert') assert.equal(before, null);
  else compareImage(before, oldColumns, table, op === 'delete');
  if (op === 'delete') assert.equal(after, null);
  else compareImage(after, newColumns, table, true);
}

const ALL_TYPES = 'integer bigint float double decimal text binary'.split(' ');

function compareImage(cells, image, table, isLast): void {
  assert.equal(cells.length, image.length, 'the count of cells');
  for (const [i, bytes] of image.entries()) {
    const { dataType, charset, sv, bv } = Data.decode(bytes);
    if (dataType === NIL || dataType === NA) {
      assert.equal(cells[i], dataType === NIL ? null : undefined);
      continue;
    }
    const { type, declared } = table.columns[i];
    const known = /^binary$/i.test(charset) && declared === 'varchar(9)' ? undefined : TYPES.get(declared);
    if (known && isLast) assert.equal(type, known);
    const types = known ? [known] : isLast ? [type] : [type, ...ALL_TYPES];
    const sent = dataType === BYTES || dataType === STRING ? { bytes: Buffer.from(bv), charset } : { text: textOf(sv) };
    if (!types.some((type) => isRightCell(cells[i], sent, type))) {
      assert.fail(`wrong ${types[0]} cell: ${JSON.stringify(cells[i])} for ${bytes.toString('hex')}`);
    }
  }
}
