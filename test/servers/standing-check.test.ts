import { describe, expect, it } from 'vitest';
import { useCapture } from '../support/commands.js';
import { useMariaDb, usePostgres } from './databases.js';
import { startHealing, useSource, warningsIn } from './healing-rig.js';

const [source, capture] = [useSource(), useCapture()];
const rows = (count) => [
  'CREATE TABLE t (id int PRIMARY KEY, n int)',
  `INSERT INTO t SELECT seq, 0 FROM seq_1_to_${count}`,
];

describe.each([
  ['PostgreSQL', usePostgres()],
  ['MariaDB', useMariaDb()],
])('the standing check of a mirror in %s', (_, server) => {
  async function start({ count = 5, check, ...options } = {}) {
    const relay = await startHealing(source, server, capture, { before: rows(count), backfill: { check }, ...options });
    await relay.call();
    return {
      ...relay,
      /** Makes the call of the next round. The heartbeat shows that the stream has nothing on its way. */
      round() {
        relay.wait(601);
        relay.publish([{ kind: 'heartbeat', time: Math.floor(Date.now() / 1000) + 60, position: 1 }]);
        return relay.call();
      },
      equalTables: async () => JSON.parse((await relay.status({ json: true })).stdout).checks.map(({ table }) => table),
    };
  }
  const damage = async () => {
    for (const sql of [
      'UPDATE yard.t SET n = 1 WHERE id = 1',
      'DELETE FROM yard.t WHERE id = 2',
      'INSERT INTO yard.t VALUES (0, 0)',
    ])
      await server.sql(sql);
  };

  it('repairs a changed, a missing and an extra row, and is idle between rounds', async () => {
    const relay = await start();
    await damage();
    expect(await relay.counted('Connections', relay.call)).toBe(0);
    expect((await relay.round()).backfills).toMatchObject([{ status: 'done', rows: 2, removed: 1 }]);
    await relay.expectEqual('t');
    expect(await relay.equalTables()).toEqual([]);
    await relay.round();
    expect(await relay.equalTables()).toEqual(['yard.t']);
    expect((await relay.status()).stdout).toMatch(/LAST FOUND EQUAL\ncopy +yard\.t/);
  });

  it('repairs in one call although the stream has no heartbeats', async () => {
    const relay = await start({ check: { everySeconds: 0 } });
    await relay.quietly('UPDATE t SET n = 7 WHERE id = 3');
    await relay.call();
    await relay.expectEqual('t');
  });

  it('reads no more rows in a round than its budget, and goes on from there', async () => {
    const relay = await start({ count: 250, check: { rows: 100 } });
    await server.sql('UPDATE yard.t SET n = 1 WHERE id = 250');
    const sums = [];
    for (let i = 0; i < 6; i++) {
      await relay.round();
      sums.push(await relay.rows('yard.t', 'SUM(n)'));
    }
    // A pass reads the source's 250 rows, and then the mirror's 250 keys.
    expect(sums).toEqual(['1', '1', '1', '1', '1', '0']);
  });

  it('leaves a row to the stream if its change is on the way', async () => {
    const relay = await start();
    const late = await relay.quietly('UPDATE t SET n = 7');
    relay.wait(601);
    // This call ends before the stream has stood still for long.
    relay.edit({}, { limits: { seconds: 2 } });
    await relay.call();
    expect(await relay.rows('yard.t', 'SUM(n)')).toBe('0');
    relay.publish(late);
    expect((await relay.round()).backfills).toBeUndefined();
    await relay.expectEqual('t');
  });

  it('reloads a table whose definition has changed without a trace', async () => {
    const relay = await start();
    await relay.quietly('ALTER TABLE t ADD more int DEFAULT 4');
    await relay.round();
    expect([await relay.rows('yard.t WHERE id = 1'), await relay.states()]).toEqual(['1,0,4', []]);
  });

  it('waits for the operator if over 1,000 rows and a tenth of the table differ', async () => {
    const relay = await start({ count: 1500 });
    await relay.quietly('DELETE FROM t WHERE id > 400');
    expect(warningsIn(await relay.round())).toEqual([
      expect.stringMatching(/1,100 rows.*too many.*dts-relay backfill .*--tables yard\.t/),
    ]);
    expect([await relay.rows('yard.t', 'COUNT(*)'), await relay.states()]).toEqual(['1500', ['yard.t: accepted']]);
    await relay.backfill({ tables: ['yard.t'] });
    expect([warningsIn(await relay.call()), await relay.rows('yard.t', 'COUNT(*)')]).toEqual([[], '400']);
  });

  it('only reports for a mirror from before it had a source, until check is set', async () => {
    const relay = await startHealing(source, server, capture, { backfill: { check: undefined } });
    relay.edit({}, { backfill: undefined });
    await relay.run(...rows(5));
    await relay.call();
    relay.edit({});
    await relay.call();
    await damage();
    relay.wait(601);
    expect(warningsIn(await relay.call())).toEqual([expect.stringContaining('3 rows of it wrong')]);
    expect(await relay.rows('yard.t', 'id')).toBe('0 1 3 4 5');
    relay.edit({}, { backfill: { url: source.source.url, check: { everySeconds: 0 } } });
    expect([warningsIn(await relay.call()), await relay.states()]).toEqual([[], []]);
    await relay.expectEqual('t');
  });

  it.each([
    [{ select: '*, NOW() AS seen, CHANGE_OP() AS how' }, '4'],
    [{ where: "CHANGE_OP() <> 'delete'" }, '5'],
    [{ deletes: 'soft' }, '5'],
    [{ deletes: 'ignore' }, '5'],
  ])('finds nothing wrong with %j', async (sink, count) => {
    const relay = await start({ sink });
    await relay.run('UPDATE t SET n = 1 WHERE id = 1', 'DELETE FROM t WHERE id = 2');
    expect((await relay.round()).backfills).toBeUndefined();
    expect([await relay.equalTables(), await relay.rows('yard.t', 'COUNT(*)')]).toEqual([['yard.t'], count]);
  });

  it('warns, and fails no call, if the source is down', async () => {
    const relay = await start();
    relay.edit({}, { backfill: { url: 'mysql://reader@127.0.0.1:1' } });
    expect(warningsIn(await relay.round())).toEqual([expect.stringContaining('standing check has stopped')]);
  });
});
