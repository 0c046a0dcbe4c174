import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { serveForTest } from '../support/receiver.js';

const ACCOUNT = '123456789012';

/** The resources that IAM would check, from a request's JSON body. */
const RESOURCES = {
  dynamodb: ({ TableName }) => [`table/${TableName}`],
  ssm: ({ Name }) => [`parameter${Name}`],
  secretsmanager: ({ SecretId }) => [`secret:${SecretId}-AbCdEf`],
  sqs: ({ QueueUrl }) => [QueueUrl.split('/').at(-1)],
  kinesis: ({ StreamName }) => [`stream/${StreamName}`],
  events: ({ Name, Entries }) =>
    (Entries?.map(({ EventBusName }) => EventBusName) ?? [Name]).map((bus) => `event-bus/${bus}`),
};

/** An operation that is not known here comes out as an action that no role allows. */
function callsOf({ method, url, headers }, body) {
  const [, region, service] = /Credential=[^/]+\/\d+\/([^/]+)\/([^/]+)\//.exec(headers.authorization);
  if (service === 's3') {
    const path = decodeURIComponent(url.split('?')[0]).replace(/^\/|\/$/g, '');
    const actions = path.includes('/') ? { PUT: 'PutObject' } : { HEAD: 'ListBucket', GET: 'ListBucket' };
    return [{ action: `s3:${actions[method] ?? method}`, resource: `arn:aws:s3:::${path}` }];
  }
  // IAM has no action for a batch of messages.
  const action = `${service}:${headers['x-amz-target'].split('.').at(-1).replace('SendMessageBatch', 'SendMessage')}`;
  const names = RESOURCES[service]?.(JSON.parse(body)) ?? ['unknown'];
  return names.map((name) => ({ action, resource: `arn:aws:${service}:${region}:${ACCOUNT}:${name}` }));
}

/** Stands before moto, and notes the action and resource of each request. */
export async function startRecorder(endpoint) {
  const calls = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    calls.push(...callsOf(incoming, body));
    const { method, headers } = incoming;
    const outgoing = request(endpoint + incoming.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    outgoing.on('error', () => response.destroy()).end(body);
  });
  const port = await serveForTest(server);
  return { calls, url: `http://127.0.0.1:${port}` };
}

/** One grant for each action and resource of a role in a template. */
export function grantsOf(role) {
  const values = { Partition: 'aws', Region: 'us-east-1', AccountId: ACCOUNT };
  const patternOf = (resource) =>
    (resource['Fn::Sub'] ?? resource)
      .replace(/\$\{AWS::(\w+)\}/g, (_, name) => values[name])
      .replace(/[.+]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*');
  return role.Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement).flatMap(({ Action, Resource }) =>
    [Action]
      .flat()
      .flatMap((action) =>
        [Resource].flat().map((resource) => ({ action, pattern: RegExp(`^${patternOf(resource)}$`) })),
      ),
  );
}

export function allows({ action, pattern }, call) {
  return action === call.action && pattern.test(call.resource);
}
