import type * as z from 'zod';
import { checkedText } from '../../core/fields.js';
import { arnOf, type IamStatement, locationFields } from '../aws/options.js';
import { outputFields } from '../output-fields.js';
import { checkStream } from './settings.js';

export const fields = { stream: checkedText(checkStream), ...locationFields, ...outputFields };

export type KinesisOptions = z.output<z.ZodObject<typeof fields>>;

export function iam({ stream, region }: KinesisOptions): IamStatement[] {
  const resource = arnOf('kinesis', 'stream', stream, region);
  return [{ actions: ['kinesis:DescribeStreamSummary', 'kinesis:PutRecords'], resource }];
}
