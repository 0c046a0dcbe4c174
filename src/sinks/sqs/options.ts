import type * as z from 'zod';
import { checkedText } from '../../core/fields.js';
import { arnPrefix, type IamStatement, locationFields, wildcarded } from '../aws/options.js';
import { outputFields } from '../output-fields.js';
import { parseQueue } from './settings.js';

export const queueFields = { queue: checkedText(parseQueue), ...locationFields };
export const fields = { ...queueFields, ...outputFields };

export type QueueOptions = z.output<z.ZodObject<typeof queueFields>>;
export type SqsOptions = z.output<z.ZodObject<typeof fields>>;

export function queueArn(options: QueueOptions): string {
  const queue = wildcarded(options.queue);
  const [, account = '*', name = '*'] = /\/\/[^/]+\/([^/]+)\/([^/]+)$/.exec(queue) ?? [];
  const region = /[/.]sqs\.([a-z0-9-]+)\./.exec(queue)?.[1] ?? wildcarded(options.region ?? '*');
  return `${arnPrefix('sqs', region)}:${region}:${account}:${name}`;
}

export function iam(options: SqsOptions): IamStatement[] {
  return [{ actions: ['sqs:GetQueueAttributes', 'sqs:SendMessage'], resource: queueArn(options) }];
}
