import type { TableName } from '../../core/change.js';
import { configError } from '../../core/errors.js';
import { checkTopic } from '../../core/values.js';

const PLACEHOLDER = /\{(database|table)\}/g;

export function checkTopicTemplate(template: string, key: string): string {
  if (/^[\w.-]{1,249}$/.test(template.replace(PLACEHOLDER, 'x'))) return template;
  throw configError(
    `${key} is not a Kafka topic name.`,
    'Use only letters, digits, ".", "_" and "-", with {database} and {table} where those names should go.',
  );
}

export function isFixed(template: string): boolean {
  return !template.includes('{');
}

/** Debezium writes the ends of transactions to `<prefix>.transaction`. Native marks stay with the rows where they can. */
export function commitTopicOf(
  { topic, commitTopic, output = 'native' }: { topic: string; commitTopic?: string; output?: string },
  key: string,
): string {
  if (commitTopic !== undefined) return checkTopic(commitTopic, `${key}.commitTopic`);
  if (isFixed(topic) && output === 'native') return topic;
  const prefix = topic.replace(/[._-]?\{.*/, '');
  if (prefix) return checkTopic(`${prefix}.transaction`, `${key}.commitTopic`);
  throw configError(
    `${key}.topic begins with a placeholder, so it has no prefix for the topic of commit marks.`,
    `Set ${key}.commitTopic to a topic for them.`,
  );
}

/** Characters that Kafka does not allow are escaped, not removed, so that 订单 and 用户 get different topics. */
export function topicOf(template: string, { database, name }: TableName): string {
  return template.replace(PLACEHOLDER, (_, part) =>
    (part === 'table' ? name : database).replace(
      /[^\w-]/g,
      (character) => `_u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  );
}
