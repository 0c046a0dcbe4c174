import { describe, expect, it, onTestFinished } from 'vitest';
import { Wire } from '../chaos/wire.js';
import { ddl, insert, startMirror, table, update } from '../sinks/mirror/harness.js';
import { useMariaDb, usePostgres } from './databases.js';

const postgres = usePostgres();
const mariadb = useMariaDb();

async function wired(server) {
  const url = new URL(server.url);
  const wire = await Wire.to(Number(url.port));
  onTestFinished(() => wire.stop());
  url.port = wire.port;
  return { wire, url: url.href };
}

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('a mirror in a distant %s', (_, server) => {
  const ROUND_TRIP_MS = 300;
  const CALL_MS = 50_000;
  const IDS = Array.from({ length: 200 }, (_, id) => id);
  const BITS = Array.from({ length: 10 }, (_, bit) => bit);
  const columns = { id: 'int', n: 'int', ...Object.fromEntries(BITS.map((bit) => [`b${bit}`, 'int'])) };
  const row = (id, n) => [id, n, ...BITS.map(() => 0)];
  const whole = (of, id) => update(of, row(id, 0), row(id, 1));
  const someColumns = (id) => [id, 1, ...BITS.map((bit) => ((id >> bit) & 1 ? 1 : undefined))];

  it.each([
    { rows: 'without a key', key: null, change: whole },
    { rows: 'without an index', change: whole, isFound: true },
    { rows: 'whose keys move', change: (of, id) => update(of, [id], [id + 1000, 1]) },
    { rows: 'that each carry other columns', change: (of, id) => update(of, [id], someColumns(id)) },
  ])('commits within a call, in a long run of rows $rows', async ({ key, change, isFound }) => {
    const { wire, url } = await wired(server);
    let [now, committedAt, longest] = [0, 0, 0];
    wire.on('request', ({ bytes }) => {
      now += ROUND_TRIP_MS;
      if (bytes.includes('COMMIT')) [longest, committedAt] = [Math.max(longest, now - committedAt), now];
    });
    const mirror = await startMirror(server, { url, clock: { now: () => now } });
    if (isFound) {
      await mirror.sql('CREATE SCHEMA shop');
      await mirror.sql(`CREATE TABLE shop.t (${Object.keys(columns).map((name) => `${name} int`)})`);
    }
    const of = table('t', columns, key);
    await mirror.apply([...IDS.map((id) => insert(of, ...row(id, 0))), ddl('CREATE TABLE other (id int)')]);
    await mirror.apply(IDS.map((id) => change(of, id)));
    expect(await mirror.sql('SELECT COUNT(*), COUNT(DISTINCT id), SUM(n) FROM shop.t')).toEqual([
      ['200', '200', '200'],
    ]);
    expect(longest).toBeLessThan(CALL_MS);
  });

  it('commits within a call, in a batch that makes many tables', async () => {
    const { wire, url } = await wired(server);
    let [now, firstCommitAt] = [0];
    wire.on('request', ({ bytes }) => {
      now += 2 * ROUND_TRIP_MS;
      if (bytes.includes('INSERT INTO') && bytes.includes('_dts_relay_cursors')) firstCommitAt ??= now;
    });
    const mirror = await startMirror(server, { url, clock: { now: () => now } });
    await mirror.apply(IDS.slice(0, 30).map((id) => insert(table(`t${id}`, { id: 'int' }), id)));
    expect(await mirror.rows('shop.t29')).toEqual([['29']]);
    expect(firstCommitAt).toBeLessThan(CALL_MS);
  });

  it('asks no more about 20 tables than about 2, and tells each from the others', async () => {
    const { wire, url } = await wired(server);
    let sent = '';
    wire.on('request', ({ bytes }) => {
      sent += bytes;
    });
    const mirror = await startMirror(server, { url });
    const tables = IDS.slice(0, 20).map((id) => table(`t${id}`, { id: 'int', [`c${id}`]: 'int' }));
    await mirror.apply(tables.map((of) => insert(of, 0, 0)));
    const questionsFor = async (count) => {
      await mirror.reopen();
      sent = '';
      await mirror.apply(tables.slice(0, count).map((of, at) => insert(of, count, at)));
      return sent.match(/information_schema|pg_attribute|_dts_relay_tables/g).length;
    };
    expect(await questionsFor(20)).toBe(await questionsFor(2));
    expect((await mirror.rows('shop.t19', 'id, c19')).join(' ')).toBe('0,0 20,19');
  });
});

describe('a mirror in MariaDB', () => {
  it('swaps two tables once, though a call that stalled after an earlier rename wakes in the middle', async () => {
    const T = (name) => table(name, { id: 'int', a: 'text' });
    const { wire, url } = await wired(mariadb);
    const at = (...texts) =>
      new Promise((resolve) => {
        wire.on('request', function watch({ bytes, link }) {
          if (texts.length > 0 && !bytes.includes(texts[0])) return;
          texts.shift();
          if (texts.length > 0) return;
          wire.off('request', watch);
          resolve({ link, resume: link.pause() });
        });
      });
    // Each empties the server, so both start first.
    const [stalled, next] = [await startMirror(mariadb, { url }), await startMirror(mariadb, { url })];
    await stalled.apply([insert(T('old'), 1, 't'), insert(T('u'), 1, 'u')]);
    const afterCommit = at('RENAME TABLE', 'RELEASE_LOCK', '');
    const woken = stalled.apply([ddl('RENAME TABLE old TO t')]);
    const { resume } = await afterCommit;

    const swap = [{ ...ddl('RENAME TABLE t TO tmp, u TO t, tmp TO u'), position: 100 }];
    at('RENAME TABLE', '').then(({ link }) => {
      link.hold()(false);
      link.cut();
    });
    expect(await next.offer(swap)).toMatchObject({ code: 'SINK_UNAVAILABLE' });
    resume();
    await woken;
    await next.apply(swap);
    expect(await next.rows('shop.t')).toEqual([['1', 'u']]);
  });
});
