import { configError } from '../core/errors.js';

/** Stands in for `aws-secrets.ts` in the bundles of other platforms, which hold no AWS client. */
export async function fetchSecret(name: string): Promise<string> {
  throw configError(`${name}_FROM works only on Lambda and on the command line.`, `Set ${name} itself.`);
}
