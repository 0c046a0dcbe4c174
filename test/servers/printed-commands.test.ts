import { expect, it } from 'vitest';
import { cli } from '../support/cli.js';
import { awkwardConfig, commandsIn, follow } from '../support/printed.js';
import { startReceiver } from '../support/receiver.js';
import { startRig } from '../support/rig.js';
import { useMariaDb } from './databases.js';
import { readerUrl } from './live-source.js';

const mariadb = useMariaDb();

it('the one command that a halt prints reloads every sink that has halted', async () => {
  await mariadb.reset();
  const { source, sandbox, hook } = await startRig('alibaba-avro');
  const receivers = [hook, await startReceiver()];
  const config = awkwardConfig()({
    name: 'shop',
    source: { format: 'alibaba-avro', brokers: sandbox.address, topic: 't' },
    backfill: { url: await readerUrl(mariadb) },
    sinks: { a: { type: 'webhook', url: receivers[0].url }, b: { type: 'webhook', url: receivers[1].url } },
  });
  await mariadb.sql('CREATE TABLE live.orders (id int PRIMARY KEY)');
  await mariadb.sql('INSERT INTO live.orders VALUES (7), (8)');
  source.run(2);
  await cli(['run', config, '--once']);
  source.run(200);
  source.subscription.expire(0, source.end() - 1);

  const commands = commandsIn((await cli(['run', config, '--once'])).stderr);
  expect(commands).toEqual([expect.stringMatching(/^dts-relay seek .*--reload/)]);
  expect(await follow(commands[0])).toMatchObject({ status: 0 });
  expect(await cli(['run', config, '--once'])).toMatchObject({ status: 0 });
  expect(receivers.map((receiver) => receiver.ids())).toEqual(Array(2).fill([7, 8]));
});
