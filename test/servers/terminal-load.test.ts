import { expect, it } from 'vitest';
import { cli, configFile } from '../support/cli.js';
import { startRig } from '../support/rig.js';
import { useMariaDb, usePostgres } from './databases.js';
import { readerUrl } from './live-source.js';
import { onTerminal } from './pseudo-terminal.js';

const [mariadb, postgres] = [useMariaDb(), usePostgres()];

it('run shows a bar that moves during one call, and leaves an equal mirror', { timeout: 90_000 }, async () => {
  await Promise.all([mariadb.reset(), postgres.reset()]);
  const env = { SOURCE: await readerUrl(mariadb), TARGET: postgres.url };
  await mariadb.sql('CREATE TABLE live.t (id int PRIMARY KEY) SELECT seq AS id FROM live.seq_1_to_3000');
  await mariadb.sql('ANALYZE TABLE live.t');
  const { source, sandbox } = await startRig('alibaba-avro');
  source.time = Math.floor(Date.now() / 1000);
  source.heartbeat();
  const config = configFile({
    name: 'shop',
    source: { format: 'alibaba-avro', brokers: sandbox.address, topic: 't' },
    backfill: { url: '${SOURCE}' },
    sinks: { copy: { type: 'postgres', url: '${TARGET}', tables: ['live.*'] } },
  });
  expect((await cli(['backfill', config, '--tables', 'live.*', '--rate', '500', '--yes'], env)).status).toBe(0);

  const terminal = onTerminal(['run', config, '--once'], env);
  expect(await terminal.ended).toBe(0);
  const bars = [...terminal.screen.matchAll(/\[[#-]{20}\] (\d+)% {2}[\d,]+ rows, about \d+s left: live\.t\r/g)];
  const shares = bars.map(([, share]) => Number(share));
  expect(new Set(shares).size, terminal.screen).toBeGreaterThan(1);
  expect(shares).toEqual(shares.toSorted((a, b) => a - b));
  expect(terminal.screen).toContain('backfill → copy: done, 3,000 rows read');
  expect(await postgres.sql('SELECT COUNT(*), SUM(id) FROM live.t')).toEqual([['3000', '4501500']]);
});
