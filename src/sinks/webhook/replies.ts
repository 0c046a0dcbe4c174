import { RelayError } from '../../core/errors.js';
import { isTimeoutStatus } from '../timeouts.js';

/** These statuses do not depend on the changes that were sent, so another batch would fail in the same way. */
const DENIED_STATUSES = new Set([401, 402, 403, 404, 405, 407, 410, 415]);
const TRANSIENT_STATUSES = new Set([408, 425, 429]);

/** Only the origin is named: a path or query can be a secret, and a reply's body can repeat the rows. */
export function faultOfReply(origin: string, status: number, retryAfter: string | undefined, now: number): RelayError {
  const message = `${origin} answered ${status}.`;
  if (status >= 500 || TRANSIENT_STATUSES.has(status)) {
    return new RelayError('SINK_UNAVAILABLE', {
      message,
      nextStep: 'Check the receiver. Delivery resumes here once it answers 2xx.',
      isTimeout: isTimeoutStatus(status) || undefined,
      retryAfterMs: parseRetryAfter(retryAfter, now),
    });
  }
  if (status < 400) {
    return new RelayError('SINK_DENIED', {
      message,
      nextStep: 'Redirects are not followed. Set url to the final address.',
    });
  }
  if (DENIED_STATUSES.has(status)) {
    return new RelayError('SINK_DENIED', { message, nextStep: "Check the sink's url, secret and headers." });
  }
  return new RelayError('SINK_REFUSED', { message, nextStep: 'Make the receiver accept this change.' });
}

/** The header holds seconds, or an HTTP date. */
function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  if (header === undefined) return undefined;
  const ms = /^\d+(?:\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return ms > 0 ? ms : undefined;
}
