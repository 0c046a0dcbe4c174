import { describe, expect, it } from 'vitest';
import { cursorAt } from '../../src/relay/position/cursor.js';
import { PendingEvents } from '../../src/relay/queues/ordered/pending.js';
import { Binlog, transactionalSink, useSink } from '../support/binlog.js';
import { codes, startRig } from '../support/rig.js';

describe('a cursor row', () => {
  it('and its checkpoint stay together when a sink commits a part and rolls back the rest', async () => {
    const rig = await startRig('tencent-protobuf');
    const binlog = new Binlog(rig.source);
    binlog.write(3, 2);
    const sink = transactionalSink();
    const { write } = sink;
    sink.write = async (batch) => {
      if (sink.commits.length > 0 || batch.boundaries.length < 2) return write(batch);
      return { ...(await write({ ...batch, boundaries: batch.boundaries.slice(0, 1) })), isRolledBack: true };
    };
    expect(codes(await useSink(rig, sink)())).toEqual([]);
    expect(sink.commits).toEqual([
      [1, 2],
      [3, 4, 5, 6],
    ]);
  });

  it('is never offered a cursor that passes an unwritten change', () => {
    const record = { record: { offset: 5, value: Buffer.from('row') }, message: undefined };
    const pending = new PendingEvents({
      ...cursorAt('a', 5),
      proof: { offset: 4, checksum: 1 },
      ahead: [{ shard: 's', offset: 9, index: 0 }],
    });
    const chunk = { records: [record], bytes: 3, to: { offset: 6 } };
    pending.add(chunk, [{ partition: 0, shard: 's', record, index: 0, change: {} }]);
    expect(() => pending.cursorAfter(new Map())).toThrow('would pass a change that has not been written');
  });
});
