import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import { SASL_MECHANISMS } from '../../core/broker.js';
import { configError, reasonOf } from '../../core/errors.js';
import { checkedText, choice, flag, list, text } from '../../core/fields.js';
import { hasVariable } from '../../core/plan.js';
import { checkTopic, parseAddresses } from '../../core/values.js';
import { FLINK_FORMATS } from '../../outputs/flink-json.js';
import { outputFields } from '../output-fields.js';
import { checkTopicTemplate, commitTopicOf } from './topics.js';

const json = z
  .strictObject({
    timestamps: choice(['sql', 'iso-8601']).optional(),
    plainDecimals: flag.optional(),
    omitNulls: flag.optional(),
  })
  .optional();

export const fields = {
  brokers: list(checkedText(parseAddresses)),
  topic: checkedText(checkTopicTemplate),
  ddl: checkedText(checkTopic).optional(),
  commitTopic: checkedText(checkTopic).optional(),
  user: text.optional(),
  password: text.optional(),
  mechanism: choice(SASL_MECHANISMS).optional(),
  tls: z.union([flag, z.strictObject({ ca: text.optional() })]).optional(),
  ...outputFields,
  tombstones: flag.optional(),
  compacted: flag.optional(),
  // These write the records of Flink's `kafka` and `upsert-kafka` connectors.
  format: choice(FLINK_FORMATS).optional(),
  json,
  upsert: flag.optional(),
  key: z.strictObject({ fields: list(text), prefix: text.optional(), inValue: flag.optional(), json }).optional(),
  partitioner: choice(['default', 'fixed']).optional(),
};

export type KafkaOptions = z.output<z.ZodObject<typeof fields>>;

export function checkCommitMarks(options: KafkaOptions & { commitMarks?: boolean }, key: string): void {
  const { commitMarks, commitTopic, format, topic } = options;
  if (!commitMarks) {
    if (commitTopic === undefined) return;
    throw configError(
      `${key}.commitTopic needs ${key}.commitMarks.`,
      'Set commitMarks to true, or remove commitTopic.',
    );
  }
  if (format) {
    throw configError(
      `${key}.commitMarks is on, but Flink's ${format} format has no record for a commit mark.`,
      'Remove it, or use native or debezium output in place of format.',
    );
  }
  if (commitTopic === undefined && !hasVariable(topic)) commitTopicOf(options, key);
}

export function secrets({ password }: KafkaOptions): Record<string, string | undefined> {
  return { password };
}

/** A certificate is public, so its file goes into the plan, and with it into a function's bundle. */
export function resolvePaths({ tls }: KafkaOptions, folder: string): Partial<KafkaOptions> {
  const ca = typeof tls === 'object' ? tls.ca : undefined;
  if (ca === undefined || hasVariable(ca) || ca.includes('-----BEGIN')) return {};
  try {
    return { tls: { ca: readFileSync(resolve(folder, ca), 'utf8') } };
  } catch (error) {
    throw configError(`Cannot read a kafka sink's tls.ca: ${reasonOf(error)}.`, 'Give the path of a PEM file.');
  }
}
