// Recognises the settings for which it is certain what the AWS SDK would do. A Lambda function has such settings.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { DynamoOptions } from './client.js';

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface Access {
  readonly url: URL;
  readonly region: string;
  readonly credentials: Credentials;
}

/** Any other variable that begins with AWS_ may be a setting of the SDK, also one that a later release adds. */
const KNOWN_VARIABLES = new Set([
  'AWS_ACCESS_KEY_ID',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'AWS_ACCOUNT_ID',
  'AWS_REGION',
  // The rest have no effect on a request that is signed with the keys above.
  'AWS_DEFAULT_REGION',
  'AWS_EXECUTION_ENV',
  'AWS_EC2_METADATA_DISABLED',
  'AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED',
]);
const LAMBDA_VARIABLE = /^AWS_(?:LAMBDA|XRAY)_/;

/** China, GovCloud and the other partitions have their own rules for host names. */
const ORDINARY_REGION = /^(?:us|eu|ap|sa|ca|me|af|il|mx)-[a-z]+-\d+$/;
/** An ARN in place of a name has a part in the choice of the host. */
const TABLE_NAME = /^[\w.-]+$/;

/** Returns undefined if only the SDK can tell where the requests go, or how they are signed. */
export function plainAccess(options: DynamoOptions, environment: NodeJS.ProcessEnv): Access | undefined {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = environment;
  const region = options.region ?? environment.AWS_REGION ?? '';
  if (!accessKeyId || !secretAccessKey || !ORDINARY_REGION.test(region) || !TABLE_NAME.test(options.table))
    return undefined;
  if (Object.keys(environment).some(isUnknownSetting) || hasSharedFiles(environment)) return undefined;
  const url = urlOf(options.endpoint, region, environment.AWS_ACCOUNT_ID);
  const sessionToken = environment.AWS_SESSION_TOKEN || undefined;
  return url && { url, region, credentials: { accessKeyId, secretAccessKey, sessionToken } };
}

function isUnknownSetting(name: string): boolean {
  return /^AWS_/i.test(name) && !KNOWN_VARIABLES.has(name) && !LAMBDA_VARIABLE.test(name);
}

/** The files in this folder can hold any setting. */
function hasSharedFiles({ HOME, USERPROFILE }: NodeJS.ProcessEnv): boolean {
  return existsSync(join(HOME || USERPROFILE || homedir(), '.aws'));
}

function urlOf(endpoint: string | undefined, region: string, account: string | undefined): URL | undefined {
  if (endpoint !== undefined) {
    const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
    // The SDK refuses some of AWS's own names here, and adds a path or a query to what it signs.
    return url && url.href === `${url.origin}/` && !url.hostname.endsWith('.aws') ? url : undefined;
  }
  if (!account) return new URL(`https://dynamodb.${region}.amazonaws.com`);
  return /^\d{12}$/.test(account) ? new URL(`https://${account}.ddb.${region}.amazonaws.com`) : undefined;
}
