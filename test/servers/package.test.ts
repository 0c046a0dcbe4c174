import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { expect, it, onTestFinished, vi } from 'vitest';
import { newProject, unzip } from '../deploy/projects.js';
import { ROOT, tempFolder } from '../support/cli.js';
import { startRig } from '../support/rig.js';
import { startMoto } from './moto.js';
import { packageService, run, startLambda } from './package-tools.js';

it("the repository's serverless.yml packages offline, and its zip relays under Lambda's runtime client", async () => {
  await run('npm', ['run', '-s', 'build:lambda'], { cwd: ROOT });
  const service = await packageService(ROOT);
  const { all, files, lambda, template } = service;
  expect(files).toEqual(['dist/lambda/index.cache', 'dist/lambda/index.js', 'dist/lambda/package.json']);
  expect(lambda).toMatchObject({ Timeout: 60, VpcConfig: { SubnetIds: expect.anything() } });
  expect(all('AWS::Logs::LogGroup')).toMatchObject([{ RetentionInDays: 30 }]);
  expect(all('AWS::SNS::Subscription')).toMatchObject([{ TopicArn: { Ref: 'AlarmTopic' } }]);
  // An unset variable becomes an empty parameter, which must stop the deployment.
  expect(
    Object.values(template.Parameters).map(({ AllowedPattern }) => RegExp(`^${AllowedPattern}$`).test('')),
  ).toEqual([false, false, false]);

  const moto = await startMoto();
  onTestFinished(moto.stop);
  const { source, sandbox, hook } = await startRig('alibaba-avro');
  const values = {
    DTS_BROKERS: sandbox.address,
    DTS_TOPIC: 'changes',
    DTS_GROUP: 'dtsgroup',
    DTS_USER: 'reader',
    DTS_PASSWORD: 'sandbox-password',
    WEBHOOK_URL: hook.url,
    WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 7).toString('base64')}`,
  };
  const ssm = new SSMClient({ endpoint: moto.endpoint });
  onTestFinished(() => ssm.destroy());
  for (const [name, Value] of Object.entries(values)) {
    await ssm.send(new PutParameterCommand({ Name: `/dts-relay/shop/${name}`, Type: 'SecureString', Value }));
  }
  const { STATE_TABLE, ...variables } = lambda.Environment.Variables;
  expect(STATE_TABLE).toEqual({ Ref: 'StateTable' });
  const { table } = await moto.newState();
  const { invoke, log } = await startLambda(service, {
    ...variables,
    STATE_TABLE: table,
    AWS_ENDPOINT_URL: moto.endpoint,
  });

  const [{ Target }] = all('AWS::Scheduler::Schedule');
  for (const delivered of [25, 0, 5]) {
    source.insert(delivered);
    expect(await invoke(Target.Input)).toMatchObject({ result: { delivered, problems: [] } });
  }
  expect(hook.ids()).toEqual(source.ids());
  source.insert(1);
  hook.answer = () => 401;
  expect(await invoke(Target.Input)).toMatchObject({ error: { errorType: 'SINK_DENIED' } });

  // CloudWatch sees metrics only in a line that the runtime has not wrapped.
  await vi.waitFor(() => expect(log().match(/^\{"_aws":/gm)).toHaveLength(4));
  for (const secret of [values.DTS_PASSWORD, values.WEBHOOK_SECRET]) expect(log()).not.toContain(secret);
});

it('a project from init packages with its network, its recipient and a schedule for each share', async () => {
  const { folder, out, build } = await newProject('aws', { concurrency: 4 });
  await build();
  const { all, lambda } = await packageService(folder);
  expect(lambda.VpcConfig.SubnetIds).toEqual(['subnet-0123456789abcdef0', 'subnet-0123456789abcdef1']);
  expect(all('AWS::SNS::Subscription')).toMatchObject([{ Endpoint: 'ops@example.com' }]);
  expect(all('AWS::Scheduler::Schedule')).toHaveLength(4);

  const unpacked = tempFolder();
  expect(unzip(join(out, 'function.zip'), unpacked)).toEqual(['index.cache', 'index.js', 'package.json']);
  expect(readFileSync(join(unpacked, 'index.js')).equals(readFileSync(join(out, 'index.js')))).toBe(true);
});
