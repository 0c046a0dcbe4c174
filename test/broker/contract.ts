import { beforeAll, describe, expect, it } from 'vitest';
import type { GroupOffset, KafkaRecord } from '../../src/core/broker.js';
import { brokerAt, comparable, numberedRecords, readToEnd, TIME, testSignal, watchResources } from './client.js';

/** A topic, and the server's own ways to change and inspect it. */
export interface ServedTopic {
  name: string;
  plaintext: string;
  sasl: string;
  /** By mechanism. */
  users: Record<string, string>;
  password: string;
  produce(partition: number, records: KafkaRecord[]): unknown;
  expire(partition: number, beforeOffset: number): unknown;
  commit(group: string, partition: number, position: GroupOffset): unknown;
  committed(group: string, partition: number): unknown;
}

/** What `KafkaBroker` must do against any server. */
export function describeBrokerContract(createTopic: (partitions: number) => Promise<ServedTopic>) {
  describe('the broker contract', () => {
    const RECORDS = numberedRecords(10);
    const ODD_RECORDS = [
      { offset: 0, timestamp: TIME, headers: {}, value: null },
      { offset: 1, timestamp: TIME - 5000, headers: { ShardId: '分片 1', empty: '' }, value: Buffer.alloc(0) },
      { offset: 2, timestamp: 1, headers: { ps: '18446744073709551615' }, value: Buffer.from([0, 255]) },
    ];
    const Partition = { PLAIN: 0, ODD: 1, EMPTY: 2, LARGE: 3, EXPIRING: 4 };
    let topic: ServedTopic;

    beforeAll(async () => {
      topic = await createTopic(5);
      await topic.produce(Partition.PLAIN, RECORDS);
    });

    const broker = (options) => brokerAt(topic.plaintext, topic.name, options);
    const open = (partition, options) => broker(options).open(partition, testSignal());
    const loggedIn = (mechanism, password) =>
      brokerAt(topic.sasl, topic.name, { login: { mechanism, user: topic.users[mechanism], password } });

    it('lists the partitions', async () => {
      expect(await broker().partitions(testSignal())).toEqual([0, 1, 2, 3, 4]);
    });

    it("gives a partition's range and the cluster's id", async () => {
      const [log, empty] = [await open(Partition.PLAIN), await open(Partition.EMPTY)];
      expect(await log.range()).toEqual({ earliest: 0, end: 10 });
      expect(await empty.range()).toEqual({ earliest: 0, end: 0 });
      expect(log.cluster).toMatch(/^\S+$/);
      expect(empty.cluster).toBe(log.cluster);
    });

    it.each([6, 10])('fetches from the middle of a batch, with Fetch up to version %i', async (maxFetchVersion) => {
      const { end, batches } = await (await open(Partition.PLAIN, { maxFetchVersion })).fetch(4, 1 << 20);
      expect({ end, batches: listed(batches) }).toEqual({
        end: 10,
        batches: [{ records: RECORDS.slice(4), next: 10 }],
      });
    });

    it('fetches nothing at the end', async () => {
      const { end, batches } = await (await open(Partition.PLAIN)).fetch(10, 1 << 20);
      expect({ end, batches: listed(batches) }).toEqual({ end: 10, batches: [] });
    });

    it('keeps headers, null and empty values, and timestamps that step back', async () => {
      await topic.produce(Partition.ODD, ODD_RECORDS);
      expect(await readToEnd(await open(Partition.ODD), 0)).toEqual(ODD_RECORDS);
    });

    it('fetches records larger than its bound, and no more than one of them at once', async () => {
      const records = numberedRecords(3, (offset) => Buffer.alloc(2 << 20, `large ${offset}`));
      await topic.produce(Partition.LARGE, records);
      const log = await open(Partition.LARGE);
      expect([...(await log.fetch(0, 1024)).batches].map(({ next }) => next)).toEqual([1]);
      expect(comparable(await readToEnd(log, 0, 1024))).toEqual(comparable(records));
      // Real Kafka fills this bound with the start of the next batch.
      expect(comparable(await readToEnd(log, 0, 3 << 20))).toEqual(comparable(records));
    });

    it.each([
      { name: 'before the first record', time: 0, offset: 0 },
      { name: 'before 1970, which is not a request for the end', time: -1, offset: 0 },
      { name: "at a record's time", time: TIME + 3000, offset: 3 },
      { name: 'between two records', time: TIME + 3001, offset: 4 },
      { name: 'after the last record', time: TIME + 9001, offset: undefined },
    ])('seeks $name', async ({ time, offset }) => {
      expect(await (await open(Partition.PLAIN)).offsetForTime(time)).toBe(offset);
    });

    it('fails a fetch from an expired or a future offset, and can go on', async () => {
      await topic.produce(Partition.EXPIRING, RECORDS);
      await topic.expire(Partition.EXPIRING, 6);
      const log = await open(Partition.EXPIRING);
      for (const offset of [5, 11]) {
        await expect(log.fetch(offset, 1024)).rejects.toMatchObject({
          code: 'BROKER_UNAVAILABLE',
          message: expect.stringContaining('OFFSET_OUT_OF_RANGE'),
        });
      }
      expect(await log.range()).toEqual({ earliest: 6, end: 10 });
      expect(await readToEnd(log, 6)).toEqual(RECORDS.slice(6));
    });

    it('reads what another client committed, and nothing for a new group', async () => {
      await topic.commit('theirs', 1, { offset: 0, metadata: '1767600000|备注' });
      expect(await broker().committed('theirs', 1, testSignal())).toEqual({ offset: 0, metadata: '1767600000|备注' });
      expect(await broker().committed('theirs', 0, testSignal())).toBeUndefined();
      expect(await broker().committed('new', 1, testSignal())).toBeUndefined();
    });

    it.each(['1767600000', ''])('commits an offset with the metadata "%s"', async (metadata) => {
      await broker().commit('ours', 1, { offset: 2 ** 40, metadata }, testSignal());
      expect(await topic.committed('ours', 1)).toEqual({ offset: 2 ** 40, metadata });
    });

    describe.each(['plain', 'scram-sha-512'])('with %s', (mechanism) => {
      it('logs in, reads and commits', async () => {
        const reader = loggedIn(mechanism, topic.password);
        expect(await readToEnd(await reader.open(Partition.PLAIN, testSignal()), 0)).toEqual(RECORDS);
        await reader.commit(mechanism, 0, { offset: 3, metadata: '' }, testSignal());
        expect(await reader.committed(mechanism, 0, testSignal())).toEqual({ offset: 3, metadata: '' });
      });

      it('names the user of a wrong password, and not the password', async () => {
        const error = await loggedIn(mechanism, 'not-this-one')
          .partitions(testSignal())
          .catch((failure) => failure);
        expect(error).toMatchObject({
          code: 'BROKER_LOGIN_FAILED',
          message: expect.stringContaining(topic.users[mechanism]),
        });
        expect(JSON.stringify(error)).not.toContain('not-this-one');
      });
    });

    it('names an unknown topic', async () => {
      await expect(brokerAt(topic.plaintext, 'misspelt').partitions(testSignal())).rejects.toMatchObject({
        code: 'TOPIC_UNKNOWN',
        message: expect.stringContaining('"misspelt"'),
      });
    });

    it('names an unknown partition', async () => {
      await expect(open(5)).rejects.toMatchObject({ message: expect.stringMatching(/partition 5/i) });
    });

    it('keeps no socket or timer between operations', async () => {
      const alive = watchResources();
      const reader = loggedIn('scram-sha-512', topic.password);
      await reader.committed('new', 0, testSignal());
      const log = await reader.open(Partition.PLAIN, testSignal());
      await log.fetch(0, 1024);
      expect(await alive()).toEqual({ sockets: 1, timers: 0 });
      log.close();
      expect(await alive()).toEqual({ sockets: 0, timers: 0 });
    });

    it('leaves no socket or timer after an abort', async () => {
      const alive = watchResources();
      const controller = new AbortController();
      const log = await broker().open(Partition.PLAIN, controller.signal);
      const pending = [log.fetch(0, 1024), broker().partitions(controller.signal)];
      controller.abort();
      const outcomes = await Promise.allSettled([...pending, log.range(), broker().open(0, controller.signal)]);
      expect(outcomes.map(({ reason }) => reason?.code)).toEqual(Array(4).fill('BROKER_UNAVAILABLE'));
      expect(await alive()).toEqual({ sockets: 0, timers: 0 });
    });
  });
}

function listed(batches) {
  return Array.from(batches, ({ records, next }) => ({ records: [...records], next }));
}
