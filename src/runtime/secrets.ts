import { configError } from '../core/errors.js';
import { own } from '../core/json.js';
import { variablesIn } from '../core/plan.js';
import type { SecretReference } from './aws-secrets.js';
import { type Environment, fillVariables } from './variables.js';

/** Secrets are cached this long, so a warm function rarely fetches one but still sees a new value soon. */
const KEEP_MS = 300_000;
const fetched = new Map<string, { readonly value: string; readonly at: number }>();

/** Fills in variables. One that is not set is fetched from where `NAME_FROM` says. */
export async function fillSettings<T>(settings: T, environment: Environment): Promise<T> {
  const wanted = variablesIn(settings).filter((name) => !own(environment, name) && own(environment, `${name}_FROM`));
  const values = await Promise.all(
    wanted.map(async (name) => [name, await secretOf(name, environment[`${name}_FROM`] as string)]),
  );
  return fillVariables(settings, { ...environment, ...Object.fromEntries(values) });
}

/** Call this after a refused login, because the secret may have been replaced. */
export function forgetSecrets(): void {
  fetched.clear();
}

async function secretOf(name: string, source: string): Promise<string> {
  const known = fetched.get(source);
  if (known && Date.now() - known.at < KEEP_MS) return known.value;
  const [, service, id, member] = /^(ssm|secretsmanager):([^#]+)(?:#(.+))?$/.exec(source.trim()) ?? [];
  if (!id) {
    throw configError(
      `${name}_FROM does not name a secret.`,
      'Write ssm:/name, secretsmanager:ID or secretsmanager:ID#key.',
    );
  }
  const { fetchSecret } = await import('./aws-secrets.js');
  const value = await fetchSecret(name, { service: service as SecretReference['service'], id, member });
  fetched.set(source, { value, at: Date.now() });
  return value;
}
