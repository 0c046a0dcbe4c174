import { describe, expect, it } from 'vitest';
import { format as alibaba } from '../../src/sources/alibaba-avro/format.js';
import { format as tencent } from '../../src/sources/tencent-protobuf/format.js';
import { avro, EMPTY } from './alibaba-bytes.js';
import { kafkaRecord, readOne, TIME } from './records.js';
import { dml, entry, insert, whole } from './tencent-bytes.js';

describe("Alibaba's transactions", () => {
  const control = (operation, sourcePosition, tags = {}) => avro({ ...EMPTY, operation, sourcePosition, tags });
  const ddl = (sourcePosition, tags = {}) =>
    avro({ ...EMPTY, operation: 'DDL', after: 'DROP TABLE t', sourcePosition, tags });
  const row = avro();

  /** Each record comes with the transaction that its change must have, if it has a change. */
  const STREAM = [
    [row, null],
    [control('BEGIN', '10@1', { GTID: 'uuid:5' })],
    [row, 'uuid:5'],
    [control('HEARTBEAT', '20@1')],
    [null],
    [row, 'uuid:5'],
    [control('COMMIT', '30@1')],
    [row, null],
    [ddl('40@1', { GTID: 'uuid:6' }), 'uuid:6'],
    [ddl('50@1'), '50@1'],
    [control('BEGIN', '60@1')],
    [row, '60@1'],
    [control('BEGIN', '4@2', { GTID: '' })],
    [row, '4@2'],
    [avro({ sourceTxid: '77' }), '77'],
    [control('ROLLBACK', '20@2')],
    [row, null],
  ];

  it.each([...STREAM.keys()])('have the same ids when reading resumes at record %i', (resumeAt) => {
    let decoder = alibaba.createDecoder(0);
    const ids = STREAM.map(([value], offset) => {
      if (offset === resumeAt) {
        const { bookmark } = JSON.parse(JSON.stringify({ bookmark: decoder.bookmark() }));
        decoder = alibaba.createDecoder(0, bookmark);
      }
      return decoder.read(kafkaRecord(value, { offset }))?.changes[0]?.origin.transaction;
    });
    expect(ids).toEqual(STREAM.map(([, id]) => id));
  });

  it.each([
    ['skips-foreign-keys', { skipsForeignKeys: true, checksForeignKeys: undefined }],
    ['checks-foreign-keys', { skipsForeignKeys: undefined, checksForeignKeys: true }],
  ])('go on from a bookmark stored as %s', (state, flags) => {
    const first = alibaba.createDecoder(0, { state });
    const second = alibaba.createDecoder(0, JSON.parse(JSON.stringify(first.bookmark())));
    for (const decoder of [first, second]) {
      expect(decoder.read(kafkaRecord(row)).changes[0].origin).toMatchObject({ ...flags, transaction: null });
      decoder.read(kafkaRecord(control('COMMIT', '30@1')));
      expect(decoder.bookmark()).toBeUndefined();
    }
  });
});

describe("Tencent's control events", () => {
  const place = (position) => ({ fileName: 'bin.000007', position, gtid: 'uuid:5', serverId: 9 });

  it('stand between the changes of their message', () => {
    const value = whole(entry('BEGIN', {}, place(10)), insert(1, 2), entry('COMMIT', {}, place(30)), insert(3));
    const shared = { time: TIME, transaction: 'uuid:5', serverId: 9 };
    expect(readOne(tencent, value).controls).toEqual([
      { kind: 'begin', index: 0, position: 'bin.000007:10', ...shared },
      { kind: 'end', index: 2, position: 'bin.000007:30', ...shared },
    ]);
  });

  it.each([
    ['its own position', { fileName: Buffer.from('bin.000008'), position: 4 }, place(10), 'bin.000008:4'],
    ["its header's position", {}, place(10), 'bin.000007:10'],
    ['no position for a file alone', { fileName: Buffer.from('bin.000008') }, {}, null],
  ])('give a checkpoint %s', (_, checkpointEvent, header, position) => {
    const { controls } = readOne(tencent, whole(entry('CHECKPOINT', { checkpointEvent }, header)));
    expect(controls).toMatchObject([{ kind: 'heartbeat', position }]);
  });

  it('spell a binlog file as the rows do', () => {
    const header = { fileName: '主库-bin.000007', position: 10 };
    const { controls, changes } = readOne(tencent, whole(entry('BEGIN', {}, header), dml(header)));
    expect([controls[0].position, changes[0].origin.position]).toEqual(Array(2).fill('主库-bin.000007:10'));
  });
});
