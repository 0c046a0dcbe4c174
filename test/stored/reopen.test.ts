// What each release stored must open, and the relay must go on from it. write-samples.ts tells what had happened.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, it } from 'vitest';
import { backfill } from '../../src/cli/backfill.js';
import { decode } from '../../src/cli/decode.js';
import { resume } from '../../src/cli/pause.js';
import { redrive } from '../../src/cli/redrive.js';
import { skipped } from '../../src/cli/skip.js';
import { status } from '../../src/cli/status.js';
import { FORMAT } from '../../src/relay/checkpoint/documents.js';
import { jsonLines } from '../support/cli.js';
import { useCapture } from '../support/commands.js';
import { dynamoState } from '../support/dynamo.js';
import { RELEASES, reopenHooks, sample } from './samples.js';
import { REFUSED_ID, SAMPLES } from './world.js';

const capture = useCapture();

it("there are samples of today's format", () => {
  expect(RELEASES).toContain(`format-${FORMAT}`);
});

describe.each(RELEASES)('the samples of %s', (release) => {
  async function restoredTable() {
    const state = await dynamoState();
    const client = new DynamoDBClient({ region: state.region, endpoint: state.endpoint });
    for (const Item of JSON.parse(sample(release, 'dynamodb-items.json')))
      await client.send(new PutItemCommand({ TableName: state.table, Item }));
    client.destroy();
    return state;
  }

  it.each([
    ['a state file', () => undefined],
    ['DynamoDB items', restoredTable],
  ])('go on from %s', async (_, restore) => {
    const { file, call, ids, changesOf, requestsOf } = await reopenHooks(release, await restore());
    expect(JSON.parse((await capture(() => status(file, { json: true }))).stdout)).toMatchObject({
      cursors: [
        { sink: 'live', offset: 14 },
        { sink: 'paused', offset: 7 },
        { sink: 'sought', offset: 14, pending: 'seek' },
        { sink: 'loading', offset: 14 },
      ],
      backfills: [{ sink: 'loading', status: 'paused', table: 'shop.products', rows: 2 }],
    });
    const [message] = jsonLines((await capture(() => skipped(file, {}))).stdout);
    expect(message).toEqual(jsonLines(sample(release, 'tencent-protobuf.capture.jsonl'))[6]);

    // Row 6 was cut between its fragments, and is complete only after row 7.
    expect((await call()).problems).toEqual([]);
    expect(['live', 'paused', 'sought', 'loading'].map(ids)).toEqual([[6, 8], [], [4, 5, 7, 6, 8], [6, 8]]);
    expect(changesOf('live')[0].after.note).toBe('n'.repeat(200));
    expect(changesOf('sought')[0].sequence > changesOf('live').at(-1).sequence).toBe(true);
    // It had been sent already.
    expect(requestsOf('alerts').flatMap(({ body }) => JSON.parse(body).firing)).not.toContainEqual(
      expect.objectContaining({ kind: 'silent' }),
    );

    await capture(() => resume(file, { yes: true }));
    await capture(() => backfill(file, { resume: true, sink: ['loading'] }));
    expect((await call(430)).problems).toEqual([]);
    expect(['live', 'paused', 'loading'].map(ids)).toEqual([
      [6, 8],
      [4, 5, 7, 6, 8],
      [6, 8, 103, 104, 105],
    ]);
  });

  it('find their place in a new cluster, by the hashes that they hold', async () => {
    const { subscription, call, ids } = await reopenHooks(release);
    subscription.failover({ cluster: 'second', firstOffset: 500, rewrite: (records) => records.toSpliced(6, 1) });
    await call();
    expect(ids('live')).toEqual([6, 8]);
  });

  it('redrive a dead letter with its id and sequence', async () => {
    const { file, letters, changesOf } = await reopenHooks(release);
    expect((await capture(() => redrive(file, { yes: true }))).result).toBe(0);
    const { change } = JSON.parse(sample(release, 'dead-letters.jsonl'));
    expect(change.after).toEqual({ id: REFUSED_ID, note: 'n' });
    expect(changesOf('live')).toEqual([{ ...change, source: { ...change.source, outOfOrder: true } }]);
    expect(readFileSync(letters, 'utf8').trim()).toBe('');
  });

  it('give a change the id that its dead letter has', async () => {
    const { call, changesOf } = await reopenHooks(release);
    await call();
    const { change } = JSON.parse(sample(release, 'dead-letters.jsonl'));
    expect(changesOf('sought').find(({ after }) => after.id === REFUSED_ID).id).toBe(change.id);
  });

  it('decode a capture', async () => {
    const path = join(SAMPLES, release, 'alibaba-avro.capture.jsonl');
    const { stdout } = await capture(() => decode(path, { format: 'alibaba-avro', output: 'native' }));
    expect(
      jsonLines(stdout)
        .map(({ op, key }) => `${op} ${key?.id ?? ''}`)
        .join(),
    ).toBe('insert 1,insert 2,insert 3,ddl ,update 9,delete 2,insert 4,ddl ');
  });
});
