// A real source with its binlog, and a relay that may read that source. A test only runs SQL and makes calls.
import { afterAll, beforeAll, expect } from 'vitest';
import { backfill } from '../../src/cli/backfill.js';
import { Producer } from '../../src/sandbox/producer.js';
import { Source } from '../migrations/source.js';
import { startOperator } from '../sinks/mirror/operator.js';
import { T0 } from '../support/source.js';

/** Its database is `yard`. */
export function useSource() {
  const held = {};
  beforeAll(async () => {
    held.source = await Source.start('mariadb');
  });
  afterAll(() => held.source?.stop());
  return held;
}

/** `before` holds the source's statements from before the subscription began. */
export async function startHealing(
  { source },
  server,
  capture,
  { before = [], sink = {}, backfill: more, ...top } = {},
) {
  await source.reset();
  const settings = { ...top, backfill: { url: source.url, check: false, ...more } };
  const sinkSettings = { tables: ['yard.*'], ...sink };
  const relay = await startOperator(server, capture, sinkSettings, settings);
  relay.wait(Date.now() / 1000 - T0);
  const producer = new Producer(relay.source.subscription);

  /** Runs statements at the source, and returns their events. */
  async function quietly(...statements) {
    const events = [];
    for (const sql of statements) {
      const result = await source.run(sql);
      expect(result.refusal, sql).toBeUndefined();
      events.push(...result.events);
    }
    return events;
  }
  await quietly(...before);

  return {
    ...relay,
    quietly,
    publish: (events) => producer.write(events),
    run: async (...statements) => producer.write(await quietly(...statements)),
    edit: (moreOfSink, moreAtTop) => relay.edit({ ...sinkSettings, ...moreOfSink }, moreAtTop),
    backfill: (flags) => capture(() => backfill(relay.file, { yes: true, ...flags })),
    /** Makes a call that must have no problem, and returns its report. */
    async call() {
      const report = await relay.report();
      expect(report.problems).toEqual([]);
      return report;
    },
    problem: relay.call,
    async expectEqual(name, columns = '*') {
      const rows = await source.ask(`SELECT ${columns} FROM yard.${name} ORDER BY 1`);
      expect(await relay.rows(`yard.${name}`, columns)).toBe(rows.join(' '));
    },
    /** Returns how much one of the source's counters rises during `work`. */
    async counted(counter, work) {
      const read = async () => Number((await source.ask(`SHOW GLOBAL STATUS LIKE '${counter}'`))[0][1]);
      const from = await read();
      await work();
      return (await read()) - from;
    },
  };
}

/** Returns the warnings of a report, wherever they stand. */
export function warningsIn({ warnings = [], partitions }) {
  const ofSinks = partitions.flatMap(({ sinks }) => sinks.flatMap((sink) => sink.warnings ?? []));
  return [...warnings.map(({ message }) => message), ...ofSinks];
}
