import { readFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { cli, configFile, tempFile } from '../support/cli.js';
import { startRig } from '../support/rig.js';
import { onTerminal } from './pseudo-terminal.js';

const NOTE = 'planted\x1b[2J "dts-relay status"';
const SHOWN = '"planted\\u001b[2J \\"dts-relay status\\""';

/** The sink halts at the second of three rows in one message. */
async function startHalted({ format = 'tencent-protobuf', ...sink } = {}) {
  const rig = await startRig(format);
  rig.source.time = Math.floor(Date.now() / 1000);
  rig.hook.answer = ({ changes }) => (changes.some(({ after }) => after.id === 2) ? 422 : 200);
  const config = configFile({
    name: 'shop',
    source: { format, brokers: rig.sandbox.address, topic: 't' },
    sinks: { hook: { type: 'webhook', url: rig.hook.url, ...sink } },
  });
  rig.source.insert(1, { rows: 3, note: NOTE });
  const run = () => cli(['run', config, '--once']);
  const { stderr } = await run();
  expect(stderr).toContain('The change is an insert into shop.orders.');
  expect(stderr).not.toContain('planted');

  async function skip(reply, ...flags) {
    const terminal = onTerminal(['skip', config, ...flags]);
    await terminal.shows('Go ahead?');
    terminal.type(`${reply}\n`);
    expect(await terminal.ended).toBe(0);
    return terminal.screen.replaceAll('\r\n', '\n').split('Go ahead?')[0];
  }
  return { ...rig, config, run, skip };
}

it.each(['alibaba-avro', 'tencent-protobuf'])('shows the change of %s that is then given up', async (format) => {
  const { skip, run, hook } = await startHalted({ format });
  const screen = await skip('y');
  expect(screen).toContain(`  an insert into shop.orders:\n    id    2\n    note  ${SHOWN}\n`);
  expect(screen).not.toMatch(/id +[13]/);
  expect(screen).not.toContain('\x1b[2J');
  await run();
  expect(hook.ids()).toEqual([1, 3]);
});

it('shows the rest of the message with --message, as the masks leave it', async () => {
  const { skip } = await startHalted({ mask: { 'shop.orders.note': 'redact' } });
  const screen = await skip('n', '--message');
  expect(screen.match(/id +\d/g)).toEqual(['id    2', 'id    3']);
  expect(screen).not.toContain('planted');
});

it('shows no row in a file, in a pipe, or with --yes', async () => {
  const { config } = await startHalted();
  const log = tempFile('skip.log', '');
  const logged = onTerminal(['skip', config], {}, `2>${log}`);
  await vi.waitFor(() => expect(readFileSync(log, 'utf8')).toContain('Go ahead?'), 40_000);
  logged.type('n\n');
  await logged.ended;
  const piped = await cli(['skip', config]);
  const unasked = onTerminal(['skip', config, '--yes']);
  await unasked.ended;
  for (const text of [readFileSync(log, 'utf8') + logged.screen, piped.stderr + piped.stdout, unasked.screen]) {
    expect(text).toContain('gives up the change');
    expect(text).not.toContain('planted');
  }
});

it('says why it cannot show the change, and still asks', async () => {
  const { skip, source, sandbox } = await startHalted();
  source.failover({ cluster: 'second' });
  expect(await skip('n')).toContain('The change cannot be shown. The broker no longer has it');
  await sandbox.close();
  expect(await skip('y')).toContain('The change cannot be shown. The broker cannot be reached from this machine.');
});
