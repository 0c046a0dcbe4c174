import type * as z from 'zod';
import { checkedText, flag, text } from '../../core/fields.js';
import { arnPrefix, type IamStatement, locationFields, wildcarded } from '../aws/options.js';
import { outputFields } from '../output-fields.js';
import { checkBucket, folderOf, parsePrefix } from './settings.js';

export const bucketFields = {
  bucket: checkedText(checkBucket),
  prefix: checkedText(parsePrefix).optional(),
  ...locationFields,
  pathStyle: flag.optional(),
  accessKeyId: text.optional(),
  secretAccessKey: text.optional(),
};
export const fields = { ...bucketFields, ...outputFields };

export type BucketOptions = z.output<z.ZodObject<typeof bucketFields>>;
export type S3Options = z.output<z.ZodObject<typeof fields>>;

export function secrets({ secretAccessKey }: BucketOptions): Record<string, string | undefined> {
  return { secretAccessKey };
}

/** A bucket with its own access keys needs no permissions, since the role is not used. */
export function iamToPut({ bucket, prefix = '', region, accessKeyId }: BucketOptions): IamStatement[] {
  if (accessKeyId !== undefined) return [];
  // A variable may be empty or end in a slash, so nothing after it is known.
  const folder = wildcarded(folderOf(prefix)).replace(/\*.*/, '');
  return [{ actions: ['s3:PutObject'], resource: `${arnPrefix('s3', region)}:::${wildcarded(bucket)}/${folder}*` }];
}

export function iam(options: S3Options): IamStatement[] {
  const resource = `${arnPrefix('s3', options.region)}:::${wildcarded(options.bucket)}`;
  return iamToPut(options).flatMap((put) => [put, { actions: ['s3:ListBucket'], resource }]);
}
