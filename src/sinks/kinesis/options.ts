import type * as z from 'zod';
import { checkedText, choice } from '../../core/fields.js';
import { OUTPUT_NAMES } from '../../outputs/output.js';
import { arnOf, type IamStatement, locationFields } from '../aws/options.js';
import { checkStream } from './settings.js';

export const fields = { stream: checkedText(checkStream), ...locationFields, output: choice(OUTPUT_NAMES).optional() };

export type KinesisOptions = z.output<z.ZodObject<typeof fields>>;

export function iam({ stream, region }: KinesisOptions): IamStatement[] {
  const resource = arnOf('kinesis', 'stream', stream, region);
  return [{ actions: ['kinesis:DescribeStreamSummary', 'kinesis:PutRecords'], resource }];
}
