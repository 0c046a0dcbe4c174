// A relay as its operator sees it: a relay.yaml that can be edited between calls, and the commands.
import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { seek } from '../../../src/cli/seek.js';
import { skip } from '../../../src/cli/skip.js';
import { status } from '../../../src/cli/status.js';
import { loadPlan } from '../../../src/config/load.js';
import { runOnce } from '../../../src/runtime/call.js';
import { runDoctor } from '../../../src/runtime/doctor.js';
import { configFile } from '../../support/cli.js';
import { startRig } from '../../support/rig.js';

/** `columns` maps names to MySQL declarations. */
export function sourceTable(name, columns = { id: 'int', note: 'text' }, key = ['id'], database = 'shop') {
  return {
    database,
    name,
    columns: Object.entries(columns).map(([column, declared]) => ({ name: column, declared })),
    key,
  };
}

export async function startOperator(
  server,
  capture,
  sink = {},
  { format = 'tencent-protobuf', partitions, ...top } = {},
) {
  await server.reset();
  const { source, sandbox, clockAhead } = await startRig(format, { partitions });
  const settingsWith = (more) => ({
    name: 'shop',
    source: { format, brokers: sandbox.address, topic: 't' },
    sinks: { copy: { type: server.type, url: server.url, ...more } },
    ...top,
  });
  const file = configFile(settingsWith(sink));
  let aheadMs = 0;
  const context = () => ({
    clock: clockAhead(aheadMs),
    logger: { info() {}, warn() {} },
    environment: { KEY: 'a long enough secret' },
  });
  const rows = (op, table, images, more) =>
    source.write([source.event({ kind: 'rows', op, table, rows: images, ...more })]);

  const operator = {
    source,
    file,
    sandbox,
    /** `moreAtTop` replaces settings outside the sink. */
    edit: (more, moreAtTop) => writeFileSync(file, stringify({ ...settingsWith(more), ...moreAtTop })),
    insert: (table, after, more) =>
      rows(
        'insert',
        table,
        [after].flat().map((row) => ({ before: null, after: row })),
        more,
      ),
    update: (table, before, after) => rows('update', table, [{ before, after }]),
    remove: (table, before, more) => rows('delete', table, [{ before, after: null }], more),
    ddl(...statements) {
      for (const sql of statements) source.write([source.event({ kind: 'ddl', database: 'shop', sql })]);
    },
    /** Moves the clock of later calls forwards. */
    wait: (seconds) => (aheadMs += seconds * 1000),
    report: async () => runOnce(await loadPlan(file), context()),
    /** Returns the call's first problem. */
    call: async () => (await operator.report()).problems[0],
    doctor: async () => (await runDoctor(await loadPlan(file), context())).find(({ name }) => name === 'sink copy'),
    skip: () => capture(() => skip(file, { yes: true })),
    seek: (to, flags) => capture(() => seek(file, { to, yes: true, ...flags })),
    status: (flags = {}) => capture(() => status(file, flags)),
    /** As `table: state`. */
    async states() {
      const { tables } = JSON.parse((await operator.status({ json: true })).stdout);
      return tables.map(({ table, state }) => `${table}: ${state}`).sort();
    },
    rows: async (name, columns = '*') => (await server.sql(`SELECT ${columns} FROM ${name} ORDER BY 1`)).join(' '),
  };
  return operator;
}
