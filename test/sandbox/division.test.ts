import { describe, expect, it } from 'vitest';
import { divideEvents } from '../../src/sandbox/division.js';
import { Producer } from '../../src/sandbox/producer.js';
import { Shop } from '../../src/sandbox/shop.js';
import { Subscription } from '../../src/sandbox/subscription.js';
import { ORDERS, T0 } from '../support/source.js';
import { decodeMessages } from './decode.js';

const TENCENT = 'tencent-protobuf';
const numbered = (bodies) => bodies.map((body, i) => ({ time: T0, position: 10 + i, ...body }));
const rowsOf = (op, rows, table = ORDERS) => ({ kind: 'rows', op, table, rows });
const inserts = (ids, table) =>
  rowsOf(
    'insert',
    ids.map((id) => ({ before: null, after: { id } })),
    table,
  );
const kindsOf = (shares) => shares.map((events) => events.map(({ kind }) => kind).join(' '));
const partitionOf = (body, division) => divideEvents(numbered([body]), 8, division).findIndex(({ length }) => length);
const IDS = Array.from({ length: 40 }, (_, i) => i + 1);

describe('dividing events among partitions', () => {
  it('splits the rows of one event by key, and each part keeps the position and the order', () => {
    const parts = divideEvents(numbered([inserts(IDS)]), 4, { rows: 'key' }).flat();
    expect(parts.map(({ position }) => position)).toEqual([10, 10, 10, 10]);
    const ids = parts.map(({ rows }) => rows.map(({ after }) => after.id));
    for (const part of ids) expect(part).toEqual(IDS.filter((id) => part.includes(id)));
    expect(ids.flat().sort((a, b) => a - b)).toEqual(IDS);
  });

  it('sends an update where its new key goes, and a delete where its old key goes', () => {
    const place = (body) => partitionOf(body, { rows: 'key' });
    for (const id of IDS) {
      const home = place(inserts([id]));
      expect(place(rowsOf('update', [{ before: { id: 0 }, after: { id } }]))).toBe(home);
      expect(place(rowsOf('update', [{ before: { id }, after: { note: 'n' } }]))).toBe(home);
      expect(place(rowsOf('delete', [{ before: { id }, after: null }]))).toBe(home);
    }
  });

  it('keeps a table whole by default, and also by key if it has no key', () => {
    expect(divideEvents(numbered([inserts(IDS)]), 4).flat()).toHaveLength(1);
    expect(divideEvents(numbered([inserts(IDS, { ...ORDERS, key: [] })]), 4, { rows: 'key' }).flat()).toHaveLength(1);
  });

  it.each([
    { division: {}, kinds: ['begin commit ddl heartbeat checkpoint', 'heartbeat checkpoint'] },
    { division: { ddl: 'all', heartbeats: 'first' }, kinds: ['begin commit ddl heartbeat checkpoint', 'ddl'] },
    {
      division: { boundaries: 'all', heartbeats: 'first' },
      kinds: ['begin commit ddl heartbeat checkpoint', 'begin commit'],
    },
    { division: { boundaries: 'none' }, kinds: ['ddl heartbeat checkpoint', 'heartbeat checkpoint'] },
    { division: { boundaries: 'rows' }, kinds: ['ddl heartbeat checkpoint', 'heartbeat checkpoint'] },
  ])('places the other events with $division', ({ division, kinds }) => {
    const events = numbered(['begin', 'commit', 'ddl', 'heartbeat', 'checkpoint'].map((kind) => ({ kind })));
    expect(kindsOf(divideEvents(events, 2, division))).toEqual(kinds);
  });

  it.each(['commit', 'rollback'])('can send BEGIN and %s only where the rows go', (kind) => {
    const events = numbered([{ kind: 'begin' }, inserts([1]), inserts([2]), { kind }]);
    const kinds = kindsOf(divideEvents(events, 4, { boundaries: 'rows' }));
    expect(kinds.sort()).toEqual(['', '', '', `begin rows rows ${kind}`]);
  });
});

describe('the producer', () => {
  const controlsOf = async (subscription, partition = 0) =>
    (await decodeMessages(subscription.format, subscription.records(partition))).flatMap(({ controls }) =>
      (controls ?? []).map(({ kind, position }) => `${kind} ${position}`),
    );

  it('follows a transaction that is written in parts, and names its shard', async () => {
    const subscription = new Subscription({ format: TENCENT, partitions: 2 });
    const producer = new Producer(subscription, { rows: 'key', boundaries: 'rows', shard: 'set_1' });
    for (const event of numbered([{ kind: 'begin' }, inserts(IDS), inserts(IDS), { kind: 'commit' }])) {
      producer.write([event]);
    }
    for (const partition of [0, 1]) {
      expect(await controlsOf(subscription, partition)).toEqual([
        'begin mysql-bin.000001:10',
        'end mysql-bin.000001:13',
      ]);
      expect(subscription.records(partition).map(({ headers }) => headers.ShardId)).toEqual(Array(3).fill('set_1'));
    }
  });

  it.each([
    { format: 'alibaba-avro', controls: ['begin 10@1', 'end 11@12'] },
    {
      format: TENCENT,
      controls: [
        'begin mysql-bin.000001:10',
        'end mysql-bin.000012:11',
        'heartbeat mysql-bin.000012:12',
        'heartbeat null',
      ],
    },
  ])('writes rollbacks, checkpoints and binlog files in $format', async ({ format, controls }) => {
    const subscription = new Subscription({ format });
    const checkpoints = [
      { kind: 'checkpoint', file: 12 },
      { kind: 'checkpoint', omitsPosition: true },
    ];
    new Producer(subscription).write(numbered([{ kind: 'begin' }, { kind: 'rollback', file: 12 }, ...checkpoints]));
    expect(await controlsOf(subscription)).toEqual(controls);
  });

  it("sends the shop's heartbeats to every partition, at positions that never fall", () => {
    const shop = new Shop(1);
    const events = IDS.flatMap((second) => [shop.heartbeat(T0 + second), ...shop.next(T0 + second)]);
    for (const share of divideEvents(events, 4)) {
      expect(share.filter(({ kind }) => kind === 'heartbeat')).toHaveLength(IDS.length);
      expect(share.filter(({ position }, i) => position < share[i - 1]?.position)).toEqual([]);
    }
  });
});
