import { describe, expect, it } from 'vitest';
import { KafkaBroker } from '../../src/broker/kafka-broker.js';
import { TopicSet } from '../../src/broker/topic-set.js';
import { callOnce } from '../../src/relay/run-call.js';
import { wireRelay } from '../../src/runtime/wire.js';
import { codes, startRig } from '../support/rig.js';
import { interleave } from '../support/source.js';

describe('a cutover from a Flink job', () => {
  it('is refused at latest-offset while the group has offsets, and otherwise starts at the end', async () => {
    const used = await startRig('tencent-protobuf', { start: 'cutover', partitions: 2 });
    used.source.subscription.commit('dtsgroup', 1, { offset: 0, metadata: '' });
    expect((await used.call()).problems).toMatchObject([
      { code: 'START_AMBIGUOUS', nextStep: expect.stringContaining('--start group') },
    ]);

    const unused = await startRig('tencent-protobuf', { start: 'cutover' });
    unused.source.insert(2);
    await unused.call();
    unused.source.subscription.commit('dtsgroup', 0, { offset: 0, metadata: '' });
    unused.source.insert(1);
    expect(codes(await unused.call())).toEqual([]);
    expect(unused.hook.ids()).toEqual([3]);
  });

  it('loses nothing from group offsets inside fragment runs, with 4 shards and 8 partitions', async () => {
    const { source, hook, call } = await startRig('tencent-protobuf', {
      start: 'group',
      partitions: 8,
      fragmentBytes: 45,
    });
    const unfinished = [];
    for (let partition = 0; partition < 8; partition++) {
      const shards = [0, 1, 2, 3].map((shard) =>
        [2, 1, 3].flatMap((rows) => {
          const event = source.insertEvent(rows + shard);
          const records = source.encode([event], { partition, shard: `set_${shard}` });
          return records.map((record, i) => ({ ...record, completes: i === records.length - 1 ? event.rows : [] }));
        }),
      );
      const records = interleave(...shards);
      const offset = 5 + 7 * partition;
      source.subscription.append(partition, records);
      source.subscription.commit('dtsgroup', partition, { offset, metadata: '' });
      unfinished.push(records.slice(offset).flatMap(({ completes }) => completes.map(({ after }) => after.id)));
    }

    expect(codes(await call())).toEqual([]);
    const arrived = unfinished.map((_, partition) =>
      hook.changes.filter((change) => change.source.partition === partition).map(({ after }) => after.id),
    );
    expect(arrived).toEqual(unfinished);
    expect(hook.changes.length).toBeLessThan(source.ids().length);
  });
});

describe('a subscription of several topics', () => {
  const members = ['a', 'b', 'c'].map((name) => ({ topic: `topic_${name}`, group: `dts${name}` }));
  const planFor = ({ plan }, [first, ...moreTopics]) => ({
    ...plan,
    source: { ...plan.source, ...first, moreTopics, user: 'reader', password: 'p', commit: true },
  });

  it('logs in and commits with the group of each', async () => {
    const rig = await startRig('alibaba-avro');
    Object.assign(rig.plan, planFor(rig, members));
    rig.source.insert(1);
    await rig.call();
    expect(rig.sandbox.logins.toSorted()).toEqual(['reader-dtsa', 'reader-dtsb', 'reader-dtsc']);
    expect(members.map(({ group }) => rig.source.subscription.committed(group, 0)?.offset)).toEqual([3, 3, 3]);
  });

  it('keeps a cursor for each, through the failover of one, and refuses another order', async () => {
    const rigs = [await startRig('alibaba-avro'), await startRig('alibaba-avro'), await startRig('alibaba-avro')];
    const [{ hook, store }] = rigs;
    const call = async (order) => {
      const logger = { info() {}, warn() {} };
      const relay = await wireRelay(
        planFor(
          rigs[0],
          order.map((i) => members[i]),
        ),
        { store, logger },
      );
      const brokerOf = (i) =>
        new KafkaBroker({
          addresses: [{ host: '127.0.0.1', port: rigs[i].sandbox.port }],
          topic: 't',
          maxFetchVersion: 6,
        });
      return callOnce({ ...relay, broker: new TopicSet(order.map((i) => ({ ...members[i], broker: brokerOf(i) }))) });
    };
    for (const [i, { source }] of rigs.entries()) source.insert(i + 1);
    await call([0, 1]);
    for (const { source } of rigs) source.insert(1);
    rigs[1].source.failover({ cluster: 'second', firstOffset: 90 });
    expect(codes(await call([0, 2, 1]))).toEqual(['TOPICS_CHANGED']);
    expect(codes(await call([0, 1, 2]))).toEqual([]);

    const idsOf = (partition) =>
      hook.changes.filter(({ source }) => source.partition === partition).map(({ after }) => after.id);
    expect([0, 1, 2].map(idsOf)).toEqual(rigs.map(({ source }) => source.ids()));
  });
});
