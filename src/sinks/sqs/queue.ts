import { type MessageAttributeValue, SQSClient } from '@aws-sdk/client-sqs';
import { Connection } from '../aws/connection.js';
import { type Destination, tooLarge } from '../aws/faults.js';
import { locationOf } from '../aws/settings.js';
import type { SinkContext } from '../context.js';
import type { QueueOptions } from './options.js';
import { parseQueue } from './settings.js';

export const MAX_MESSAGE_BYTES = 1024 * 1024;

interface Queue {
  readonly url: string;
  readonly isFifo: boolean;
  readonly connection: Connection<SQSClient>;
}

export function openQueue(options: QueueOptions, { key, clock }: SinkContext, actions: string): Queue {
  const { name, region: ownRegion, origin } = parseQueue(options.queue, `${key}.queue`);
  const { region, endpoint = origin } = locationOf(options, key, ownRegion);
  const destination = {
    label: `the SQS queue "${name}"`,
    advice: `Check ${key}.queue, and that the role has ${actions} on the queue and may use its KMS key.`,
  };
  const connection = new Connection(
    destination,
    clock,
    (basics) => new SQSClient({ ...basics, region, endpoint, useQueueUrlAsEndpoint: false }),
  );
  return { url: options.queue, isFifo: name.endsWith('.fifo'), connection };
}

/** SQS refuses these two characters, which `JSON.stringify` does not escape. In JSON they occur only inside strings. */
export function escapeJson(json: string): string {
  return json.replace(/[\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

export function attribute(value: string): MessageAttributeValue {
  return { DataType: 'String', StringValue: value };
}

/** SQS uses InvalidParameterValue for wrong settings too, and only its message tells the two apart. */
export function isAboutSize(code = '', message = ''): boolean {
  return /BatchRequestTooLong/.test(code) || (/InvalidParameterValue/.test(code) && /must be shorter/.test(message));
}

export function throwIfTooLarge(destination: Destination): (error: Error) => never {
  return (error) => {
    throw isAboutSize(error.name, error.message) ? tooLarge(destination) : error;
  };
}
