import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { systemClock, withTimeout } from '../core/clock.js';
import { RelayError, reasonOf } from '../core/errors.js';
import { own } from '../core/json.js';

export interface SecretReference {
  readonly service: 'ssm' | 'secretsmanager';
  readonly id: string;
  /** If the secret is a JSON object, this names the member to use. */
  readonly member: string | undefined;
}

const TIMEOUT_MS = 5000;

export async function fetchSecret(name: string, { service, id, member }: SecretReference): Promise<string> {
  const unavailable = (reason: string, nextStep: string): RelayError =>
    new RelayError('SECRET_UNAVAILABLE', {
      message: `Cannot get ${name} from ${service} "${id}": ${reason}.`,
      nextStep,
    });

  const text = await withTimeout(systemClock, TIMEOUT_MS, (signal) => fetchText(service, id, signal)).catch((error) => {
    // An error from AWS can quote the request, so only its name is used.
    const reason = error.name === 'AbortError' ? 'no answer in time' : error.$fault ? error.name : reasonOf(error);
    throw unavailable(
      reason,
      'Check that it exists in this region and that the role may read it. In a VPC, the function needs an endpoint or NAT to reach the service.',
    );
  });
  const value = member === undefined ? text : memberOf(text, member);
  if (value) return value;
  throw unavailable(
    member === undefined ? 'it holds no text' : `it is not JSON with the key "${member}"`,
    'Store the value there.',
  );
}

async function fetchText(
  service: SecretReference['service'],
  id: string,
  abortSignal: AbortSignal,
): Promise<string | undefined> {
  const options = { region: /^arn:[^:]+:[^:]+:([^:]+)/.exec(id)?.[1] };
  if (service === 'ssm') {
    const client = new SSMClient(options);
    const command = new GetParameterCommand({ Name: id, WithDecryption: true });
    return (await client.send(command, { abortSignal }).finally(() => client.destroy())).Parameter?.Value;
  }
  const client = new SecretsManagerClient(options);
  return (
    await client.send(new GetSecretValueCommand({ SecretId: id }), { abortSignal }).finally(() => client.destroy())
  ).SecretString;
}

function memberOf(text: string | undefined, member: string): string | undefined {
  try {
    const value = own<unknown>(JSON.parse(text ?? ''), member);
    return typeof value === 'string' ? value : undefined;
  } catch {
    return undefined;
  }
}
