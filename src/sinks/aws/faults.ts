import { RelayError, reasonOf } from '../../core/errors.js';
import { isTimeoutError, isTimeoutStatus } from '../timeouts.js';

/** Says how errors refer to a destination. */
export interface Destination {
  /** An example is `the SQS queue of sinks.orders`. */
  readonly label: string;
  /** Tells the user what to check when the service denies access. */
  readonly advice: string;
}

interface SdkError extends Error {
  readonly $fault?: 'client' | 'server';
  readonly $metadata?: { readonly httpStatusCode?: number; readonly clockSkewCorrected?: boolean };
}

const TRANSIENT_CODES =
  /Throttl|ThroughputExceeded|LimitExceeded|TooManyRequests|SlowDown|Timeout|Internal|Unavailable/;
const TRANSIENT_STATUSES = new Set([408, 409, 425, 429]);

function isTransientCode(code: string): boolean {
  return TRANSIENT_CODES.test(code);
}

export function unavailable(
  { label }: Destination,
  reason: string,
  { cause, isTimeout }: { cause?: unknown; isTimeout?: boolean } = {},
): RelayError {
  return new RelayError('SINK_UNAVAILABLE', {
    message: `Cannot reach ${label}: ${reason}.`,
    nextStep:
      'If it lasts, check region, endpoint and quotas. Inside a VPC, the function needs a route to the service.',
    cause,
    isTimeout: isTimeout || undefined,
  });
}

export function denied({ label, advice }: Destination, reason: string, nextStep = advice): RelayError {
  return new RelayError('SINK_DENIED', { message: `Cannot use ${label}: ${reason}.`, nextStep });
}

export function refused({ label }: Destination, reason: string, nextStep: string): RelayError {
  return new RelayError('SINK_REFUSED', { message: `The change cannot go to ${label}: ${reason}.`, nextStep });
}

export function tooLarge(destination: Destination, sizes?: { bytes: number; limit: number }): RelayError {
  return refused(
    destination,
    sizes ? `it has ${sizes.bytes} bytes, and the limit is ${sizes.limit}` : 'it is too large',
    'Raise the limit where the service allows it, or send such rows to a sink that has none.',
  );
}

/** Never blames a change. The reply's message is dropped, because it can repeat a row or a session token. */
export function faultOf(destination: Destination, error: unknown): RelayError {
  if (error instanceof RelayError) return error;
  const { name, $fault, $metadata } = error as SdkError;
  const status = $metadata?.httpStatusCode;
  if (name === 'CredentialsProviderError') {
    return denied(destination, 'no AWS credentials were found', 'Set AWS_PROFILE or the keys.');
  }
  if (name === 'AbortError') return unavailable(destination, 'no answer in time', { isTimeout: true });
  if (status === undefined)
    return unavailable(destination, reasonOf(error), { cause: error, isTimeout: isTimeoutError(error) });

  const reason = `it answered ${status}${$fault && !name.startsWith('Unknown') ? ` ${codeText(name)}` : ''}`;
  if (name === 'PublicEndpointForbidden')
    return denied(destination, reason, 'Use https://s3.oss-<region>-internal.aliyuncs.com, from the same region.');
  const isTransient = status < 300 || status >= 500 || TRANSIENT_STATUSES.has(status) || $metadata?.clockSkewCorrected;
  const isTimeout = isTimeoutStatus(status) || name.startsWith('RequestTimeout');
  return isTransient || isTransientCode(name)
    ? unavailable(destination, reason, { isTimeout })
    : denied(destination, reason);
}

/** Makes the error for an entry that a reply does not acknowledge, when its change is not the cause. */
export function faultOfEntry(destination: Destination, code: string | undefined, isTransient: boolean): RelayError {
  if (code === undefined) return unavailable(destination, 'its answer does not acknowledge an entry');
  return (isTransient || isTransientCode(code) ? unavailable : denied)(
    destination,
    `an entry failed with ${codeText(code)}`,
  );
}

function codeText(code: string): string {
  return /^[\w.]{1,80}$/.test(code) ? code : 'an unknown code';
}
