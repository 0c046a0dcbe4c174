// The AWS SDK is the judge of all that the relay does without it.
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { plainAccess } from '../../src/state/dynamodb/plain-access.js';
import { DynamoStore } from '../../src/state/dynamodb.js';
import { tempFolder } from '../support/cli.js';
import { closedPort, serveForTest } from '../support/receiver.js';

const signal = new AbortController().signal;
const KEYS = { AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE', AWS_SECRET_ACCESS_KEY: 'a/secret+key', AWS_REGION: 'eu-west-1' };

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

beforeEach(() => {
  const isForeign = (name) => /^AWS_(?!EC2_METADATA_DISABLED|SDK_JS_)/i.test(name);
  for (const name of Object.keys(process.env).filter(isForeign)) vi.stubEnv(name, undefined);
  setVariables({ ...KEYS, HOME: tempFolder() });
});
afterEach(() => vi.unstubAllEnvs());

async function startService({ status = 200, headers = {}, body = '{}', isSilent = false } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: await text(request) });
    if (!isSilent) response.writeHead(status, headers).end(body);
  });
  return { requests, endpoint: `http://127.0.0.1:${await serveForTest(server)}` };
}

/** Runs `work` with a store that does without the SDK, and then with one that uses it. */
async function bothWays(endpoint, work) {
  const outcomes = [];
  for (const mode of [undefined, 'standard']) {
    vi.stubEnv('AWS_RETRY_MODE', mode);
    const store = new DynamoStore({ table: 'state', endpoint });
    onTestFinished(() => store.close());
    outcomes.push(await work(store).catch((error) => error.toJSON()));
  }
  return outcomes;
}

it.each([undefined, 'session/token+='])('signs as the SDK does, with the session token %s', async (token) => {
  vi.stubEnv('AWS_SESSION_TOKEN', token);
  const { endpoint, requests } = await startService();
  await bothWays(endpoint, (store) => store.swap('订单 "', 3, { a: '\u0000é' }, signal));
  const [own, sdks] = requests;
  expect([own.headers['user-agent'], JSON.parse(own.body)]).toEqual(['dts-relay', JSON.parse(sdks.body)]);
  const names = ['content-type', 'host', 'x-amz-target', 'x-amz-security-token'];
  const picked = (headers, wanted) => Object.fromEntries(Object.entries(headers).filter(([n]) => wanted.includes(n)));
  expect(picked(own.headers, names)).toEqual(picked(sdks.headers, names));

  const signer = await new DynamoDBClient({ endpoint }).config.signer();
  const signingDate = new Date(own.headers['x-amz-date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const request = { method: 'POST', path: '/', headers: picked(own.headers, names.slice(0, 3)), body: own.body };
  const signed = await signer.sign(request, { signingDate, unsignableHeaders: new Set(['x-amz-content-sha256']) });
  expect(own.headers.authorization).toBe(signed.headers.authorization);
});

it.each([
  'us-east-1',
  'eu-central-2',
  'ap-southeast-7',
  'sa-east-1',
  'ca-west-1',
  'me-south-1',
  'af-south-1',
  'il-central-1',
  'mx-central-1',
])("chooses the SDK's host in %s, with and without an account id", async (region) => {
  for (const account of [undefined, '123456789012']) {
    vi.stubEnv('AWS_ACCOUNT_ID', account);
    // This handler opens no socket.
    const handle = vi.fn().mockRejectedValue(new Error('not sent'));
    const client = new DynamoDBClient({ region, maxAttempts: 1, requestHandler: { handle } });
    await expect(client.send(new GetItemCommand({ TableName: 'state', Key: {} }))).rejects.toThrow('not sent');
    const [[{ protocol, hostname, path }]] = handle.mock.calls;
    expect(plainAccess({ table: 'state', region }, process.env).url.href).toBe(`${protocol}//${hostname}${path}`);
  }
});

it.each([
  [{ AWS_PROFILE: 'work' }, {}],
  [{ AWS_ENDPOINT_URL_DYNAMODB: 'http://127.0.0.1:1' }, {}],
  [{ AWS_USE_FIPS_ENDPOINT: 'true' }, {}],
  [{ AWS_A_LATER_SETTING: '1' }, {}],
  [{ AWS_SECRET_ACCESS_KEY: '' }, {}],
  [{ AWS_REGION: undefined }, {}],
  [{ AWS_ACCOUNT_ID: 'a.b' }, {}],
  [{}, { region: 'cn-north-1' }],
  [{}, { region: 'us-gov-west-1' }],
  [{}, { table: 'arn:aws:dynamodb:eu-west-1:123456789012:table/state' }],
  [{}, { endpoint: 'http://127.0.0.1:1/path' }],
])('leaves %j and %j to the SDK', (variables, options) => {
  expect(plainAccess({ table: 'state', ...options }, { ...process.env, ...variables })).toBeUndefined();
});

it("takes Lambda's own variables for plain, but no shared files", () => {
  setVariables({ AWS_LAMBDA_FUNCTION_NAME: 'f', AWS_XRAY_CONTEXT_MISSING: 'LOG_ERROR', AWS_EXECUTION_ENV: 'e' });
  expect(plainAccess({ table: 'state' }, process.env)).toMatchObject({ region: 'eu-west-1' });
  mkdirSync(join(process.env.HOME, '.aws'));
  expect(plainAccess({ table: 'state' }, process.env)).toBeUndefined();
});

const fault = (name, status = 400) => ({
  status,
  body: JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${name}`, message: 'Words.' }),
});

it.each([
  [fault('ConditionalCheckFailedException'), false],
  [fault('ResourceNotFoundException'), 'STATE_REFUSED'],
  [fault('AccessDeniedException'), 'STATE_REFUSED'],
  [fault('InvalidSignatureException'), 'STATE_REFUSED'],
  [fault('ProvisionedThroughputExceededException'), 'STATE_UNAVAILABLE'],
  [fault('InternalServerError', 500), 'STATE_UNAVAILABLE'],
  [{ status: 400, headers: { 'x-amzn-errortype': 'ThrottlingException:more' }, body: '' }, 'STATE_UNAVAILABLE'],
  [{ status: 502, body: '<html>' }, 'STATE_UNAVAILABLE'],
  [{ body: '<html>' }, 'STATE_UNAVAILABLE'],
  [{ body: '' }, true],
])('makes of %j what the SDK does, and sends once', async (reply, expected) => {
  const { endpoint, requests } = await startService(reply);
  const [own, sdks] = await bothWays(endpoint, (store) => store.swap('k', 1, 1, signal));
  expect([own, own.code ?? own, requests.length]).toEqual([sdks, expected, 2]);
});

it('fails as the SDK does when there is no answer', async () => {
  const { endpoint } = await startService({ isSilent: true });
  const late = await bothWays(endpoint, (store) => store.read('k', AbortSignal.timeout(50)));
  const absent = await bothWays(`http://127.0.0.1:${await closedPort()}`, (store) => store.read('k', signal));
  for (const [own, sdks] of [late, absent]) expect([own, own.code]).toEqual([sdks, 'STATE_UNAVAILABLE']);
});

it("passes the trace on, and signs by the service's clock, as the SDK does", async () => {
  setVariables({ AWS_LAMBDA_FUNCTION_NAME: 'f', _X_AMZN_TRACE_ID: 'Root=1-a-b' });
  const { endpoint, requests } = await startService({ headers: { date: 'Sat, 01 Jan 2000 12:00:00 GMT' } });
  await bothWays(endpoint, (store) => store.read('k', signal).then(() => store.read('k', signal)));
  const seen = requests.map(({ headers }) => [headers['x-amzn-trace-id'], headers['x-amz-date'].startsWith('2000')]);
  expect(seen).toEqual([false, true, false, true].map((isCorrected) => ['Root=1-a-b', isCorrected]));
});

it('says that no region is set', async () => {
  vi.stubEnv('AWS_REGION', undefined);
  const store = new DynamoStore({ table: 'state', endpoint: (await startService()).endpoint });
  await expect(store.read('k', signal)).rejects.toThrow('no region is set');
});
