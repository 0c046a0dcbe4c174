import { configError } from '../core/errors.js';

/** Replaces `aws-secrets.ts` in the bundles for other platforms, which contain no AWS client. */
export async function fetchSecret(name: string): Promise<string> {
  throw configError(`${name}_FROM works only on Lambda and on the command line.`, `Set ${name} itself.`);
}
