// BACKFILL_ROWS=1000000 runs this at full size.
import { expect, it } from 'vitest';
import { useCapture } from '../support/commands.js';
import { usePostgres } from './databases.js';
import { startHealing, useSource } from './healing-rig.js';

const ROWS = Number(process.env.BACKFILL_ROWS ?? 20_000);
const PLANTED = 100;
const [source, postgres, capture] = [useSource(), usePostgres(), useCapture()];

it('a large table is checked and reloaded while another table keeps up', { timeout: 240_000 + 3 * ROWS }, async () => {
  const before = [
    'SET sql_log_bin = 0',
    'CREATE TABLE big (id int PRIMARY KEY, n int, note varchar(40))',
    `INSERT INTO big SELECT 2 * seq, seq, MD5(seq) FROM seq_1_to_${ROWS}`,
    'CREATE TABLE small (id int PRIMARY KEY)',
    'SET sql_log_bin = 1',
  ];
  const relay = await startHealing(source, postgres, capture, { before });
  const settingsWith = (check, limits) => ({ limits, backfill: { url: source.source.url, check } });
  const isLoading = ({ backfills }) => backfills !== undefined && backfills[0].status !== 'done';
  async function expectEqual(columns) {
    for (let from = 0; from <= 2 * ROWS; from += 100_000)
      await relay.expectEqual(`big WHERE id >= ${from} AND id < ${from + 100_000}`, columns);
  }
  while (isLoading(await relay.call()));

  for (let i = 0; i < PLANTED; i++) {
    const id = 2 * (1 + (i * ROWS) / PLANTED);
    const damage = [
      `UPDATE yard.big SET note = UPPER(note) || '!' WHERE id = ${id}`,
      `DELETE FROM yard.big WHERE id = ${id}`,
      `INSERT INTO yard.big VALUES (${id + 1}, 0, '')`,
    ];
    await postgres.sql(damage[i % 3]);
  }
  // The budget is one pass: the source's rows, and then the mirror's keys.
  relay.edit({}, settingsWith({ rows: 2 * ROWS + PLANTED }, { seconds: 800 }));
  relay.wait(601);
  let [report, statements] = [];
  const bytes = await relay.counted('Bytes_sent', async () => {
    statements = await relay.counted('Questions', async () => {
      report = await relay.call();
    });
  });
  const [{ status, rows, removed }] = report.backfills;
  expect([status, rows + removed]).toEqual(['done', PLANTED]);
  await expectEqual('id, n, note');
  console.log(
    `check: ${Math.round((ROWS * 1000) / report.durationMs)} rows a second, ${bytes} bytes, ${statements} statements`,
  );

  relay.edit({}, settingsWith(false, { changes: ROWS / 8 }));
  await relay.run('ALTER TABLE big ADD twice int AS (n * 2)');
  let calls = 0;
  do {
    await relay.run(`INSERT INTO small VALUES (${++calls})`);
    report = await relay.call();
    expect(await relay.rows('yard.small', 'COUNT(*)')).toBe(String(calls));
    expect(await relay.rows('yard.big', 'COUNT(*)')).toBe(String(ROWS));
  } while (isLoading(report));
  expect(calls).toBeGreaterThan(7);
  await expectEqual('id, n, note, twice');
  console.log(`reload: ${calls} calls, after each of which the other table had every change`);
});
