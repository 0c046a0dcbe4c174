import { configError } from '../../core/errors.js';

interface QueueAddress {
  readonly name: string;
  readonly region: string | undefined;
  /** This is set unless the host is the one that the SDK would choose. */
  readonly origin: string | undefined;
}

const PATH = /\/[^/]+\/([\w-]{1,80}(?:\.fifo)?)$/;
const REGION = /(?:^|\.)sqs(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws|api)\.|^([a-z0-9-]+)\.queue\.amazonaws\./;
const USUAL_HOST = /^sqs\.[a-z0-9-]+\.amazonaws\.com(?:\.cn)?$/;

export function parseQueue(text: string, key: string): QueueAddress {
  const url = /^https?:\/\/[^\s@?#]+$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  const [, name] = PATH.exec(url?.pathname ?? '') ?? [];
  if (!url || !name) {
    throw configError(
      `${key} is not the URL of a queue.`,
      'Write it as in https://sqs.us-east-1.amazonaws.com/123456789012/orders.',
    );
  }
  const [, region, legacyRegion] = REGION.exec(url.hostname) ?? [];
  return { name, region: region ?? legacyRegion, origin: USUAL_HOST.test(url.host) ? undefined : url.origin };
}
