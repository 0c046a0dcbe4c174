import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { bundle } from '../../dist/src/cli/deploy/bundle.js';
import { loadPlan } from '../../dist/src/config/load.js';
import { checkDelivery } from '../../src/cli/demo/delivery-check.js';
import { startDynalite } from '../../src/cli/demo/dynalite.js';
import { startReceiver } from '../../src/cli/demo/receiver.js';
import { createEncoder } from '../../src/sandbox/encoders.js';
import { Shop } from '../../src/sandbox/shop.js';
import { Subscription } from '../../src/sandbox/subscription.js';
import { startCompressingBroker } from './compressing-broker.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const PASSWORD = 'sandbox-password';
const SECONDS_IN_A_CALL = 60;

/**
 * Builds a Lambda function in `folder` with this Node, and calls it three times with the Node of `command`. Each call
 * must deliver exactly what a shop has written since the last one. Returns a line for each call.
 */
export async function checkRuntime([program, ...args]: readonly string[], format, folder: string): Promise<string[]> {
  const subscription = new Subscription({ format });
  const [shop, encoder] = [new Shop(1), createEncoder(format)];
  const broker = await startCompressingBroker(subscription, PASSWORD);
  const [dynamo, receiver] = [await startDynalite(), await startReceiver()];
  const events = [];
  let time = Math.floor(Date.now() / 1000) - 600;

  async function call(title: string, variables = {}) {
    for (const end = time + SECONDS_IN_A_CALL; time < end; time++) {
      const written = [shop.heartbeat(time), ...shop.next(time), ...shop.next(time)];
      events.push(...written);
      subscription.append(0, encoder.encode(written));
    }
    broker.codecs.clear();
    const keys = { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test', AWS_EC2_METADATA_DISABLED: 'true' };
    const env = { PATH: process.env.PATH, HOME: folder, PASSWORD, ...keys, ...variables };
    const script = [pathOf('call.cjs'), join(folder, 'out/index.js')];
    const { stdout } = await promisify(execFile)(program, [...args, ...script], { env });
    const said = JSON.parse(stdout.trim().split('\n').at(-1));
    const { written, ...found } = checkDelivery(events, receiver.changes);
    assert.deepEqual([said.problems, found], [[], { delivered: written, lost: 0, repeated: 0, different: 0 }]);
    assert.equal(broker.codecs.size, 5);
    const cache = said.usesCache ? 'used' : 'refused';
    return { ...said, line: `${said.node}, ${format}, ${title}: ${written} changes so far are right; cache ${cache}` };
  }

  try {
    const config = join(folder, 'relay.yaml');
    const login = { user: 'reader', password: '${PASSWORD}' };
    const source = { format, brokers: broker.address, topic: 'shop', group: 'dtsgroup', start: 'earliest', ...login };
    const sinks = { hook: { type: 'webhook', url: receiver.url } };
    writeFileSync(config, stringify({ name: 'runtime', source, state: dynamo.state, sinks }));
    const build = [pathOf('../../dist/src/cli/main.js'), 'build', config, '--out', join(folder, 'out')];
    await promisify(execFile)(process.execPath, build);

    const asBuilt = await call('as built');
    if (asBuilt.node !== `${process.version} ${process.arch}`) assert.equal(asBuilt.usesCache, false);
    assert.equal(asBuilt.hasLoadedMore, false);

    // The whole build may not run under an emulator, since it starts other programs.
    const input = (await bundle(await loadPlan(config), 'aws')).scripts.main;
    const compile = [...args, pathOf('../../dist/src/cli/deploy/compile-ahead.js')];
    writeFileSync(join(folder, 'out/index.cache'), execFileSync(program, compile, { input, maxBuffer: 2 ** 26 }));
    const cached = await call('with its own cache');
    assert.equal(cached.usesCache, true);

    const throughSdk = await call("through AWS's SDK", { AWS_RETRY_MODE: 'standard' });
    assert.equal(throughSdk.hasLoadedMore, true);
    return [asBuilt, cached, throughSdk].map(({ line }) => line);
  } finally {
    for (const server of [broker, dynamo, receiver]) server.close();
  }
}
