// Converts the options of Flink's sink connectors into those of our sinks.
import type { FormatName } from '../../core/change.js';
import { literally } from '../../core/plan.js';
import { JobFault } from '../../sql/job/fault.js';
import type { Option } from '../../sql/job/statements.js';
import { clientSettings } from './kafka-client.js';
import { Located, located, type Options, type Settings } from './options.js';

export const SINK_CONNECTORS = ['print', 'logger', 'blackhole', 'jdbc', 'kafka', 'upsert-kafka'] as const;
type SinkConnector = (typeof SINK_CONNECTORS)[number];

interface SinkContext {
  readonly format: FormatName;
  readonly timeZone: Option | undefined;
  /** Lists the names of the columns that are written. */
  readonly columns: readonly string[];
}

const READERS: Readonly<Record<SinkConnector, (options: Options, around: SinkContext) => Settings>> = {
  print: (options, { format }) => ({
    ...printed(format),
    prefix: located(options.get('print-identifier'), (identifier) => `${identifier}> `),
    stream: options.flag('standard-error') ? 'stderr' : undefined,
  }),
  logger,
  blackhole: () => ({ type: 'blackhole' }),
  jdbc,
  kafka: (options, around) => kafka(options, around, false),
  'upsert-kafka': (options, around) => kafka(options, around, true),
};

export function sinkSettings(connector: SinkConnector, options: Options, around: SinkContext): Settings {
  options.ignore(/^sink\.parallelism$/);
  const settings = READERS[connector](options, around);
  options.refuseUnread();
  return settings;
}

/** Tencent's connector gives an update without its old row. */
export function printed(format: FormatName): Settings {
  return { type: 'log', output: 'flink', updates: format === 'tencent-protobuf' ? 'after' : undefined };
}

function logger(options: Options, { format }: SinkContext): Settings {
  const perSecond = options.get('records-per-second');
  const rate = /^\s*(?:-\d+|0)\s*$/.test(perSecond?.value ?? '') ? undefined : located(perSecond);
  const prefix = `${options.get('print-identifier')?.value ?? ''}-toString: `;
  const updates = options.flag('all-changelog-mode') ? printed(format).updates : 'after';
  if (options.flag('mute-output')) return { type: 'blackhole', rate };
  return { type: 'log', output: 'flink', brackets: 'round', updates, prefix, rate };
}

function jdbc(options: Options, { timeZone }: SinkContext): Settings {
  options.ignore(
    /^(?:driver|connection\.max-retry-timeout|sink\.max-retries|sink\.buffer-flush\.(?:max-rows|interval))$/,
  );
  // These apply only to reading the table. Another job may read it with the same declaration.
  options.ignore(/^(?:lookup\.|scan\.(?:partition\.|fetch-size$|auto-commit$))/);
  return {
    type: 'jdbc',
    url: located(options.require('url')),
    username: located(options.get('username')),
    password: located(options.get('password')),
    table: located(options.require('table-name')),
    key: options.table.primaryKey?.map(({ text }) => literally(text)),
    localTimeZone: located(timeZone),
  };
}

function kafka(options: Options, { columns }: SinkContext, isUpsert: boolean): Settings {
  options.ignore(
    /^(?:scan\.|properties\.(?:group\.id|auto\.offset\.reset)$|sink\.(?:transactional-id-prefix|buffer-flush\.(?:max-rows|interval))$)/,
  );
  for (const name of ['sink.delivery-guarantee', 'sink.semantic']) options.choice(name, ['at-least-once', 'none']);
  const scope = isUpsert || options.get('value.format') ? 'value.' : '';
  const format = options.requireChoice(`${scope}format`, isUpsert ? ['json'] : ['json', 'debezium-json', 'canal-json']);
  const partitioner = isUpsert ? undefined : options.choice('sink.partitioner', ['default', 'fixed', 'round-robin']);
  const given = clientSettings(options);
  // Kafka's default is no TLS, while our sink's default is TLS.
  const client = { ...given, tls: given.tls ?? 'false' };
  return {
    type: 'kafka',
    ...client,
    topic: located(options.require('topic')),
    format,
    json: jsonStyle(options, `${scope}${format}.`),
    upsert: isUpsert ? 'true' : undefined,
    key: kafkaKey(options, columns, isUpsert),
    partitioner: partitioner === 'fixed' ? partitioner : undefined,
  };
}

function kafkaKey(options: Options, columns: readonly string[], isUpsert: boolean): Settings | undefined {
  const { name, primaryKey } = options.table;
  const inValue = options.choice('value.fields-include', ['ALL', 'EXCEPT_KEY']) !== 'EXCEPT_KEY';
  if (isUpsert && !primaryKey)
    throw new JobFault(name.place, 'An upsert-kafka table needs a primary key.', 'Add PRIMARY KEY (…) NOT ENFORCED.');
  if (!isUpsert && !options.get('key.format') && !options.get('key.fields')) return undefined;
  options.requireChoice('key.format', ['json']);
  const fields = isUpsert
    ? (primaryKey ?? []).map(({ text }) => text)
    : options
        .require('key.fields')
        .value.split(';')
        .map((field) => field.trim());
  const prefix = options.get('key.fields-prefix');
  if (!fields.every((field) => columns.includes(field)))
    throw options.fault(
      'key.fields',
      "'key.fields' names a column that the table does not have.",
      'Separate the names with ";".',
    );
  if (prefix && (inValue || !fields.every((field) => field.startsWith(prefix.value)))) {
    throw options.fault(
      'key.fields-prefix',
      "'key.fields-prefix' does not fit the key.",
      "Begin each key column's name with it, and set 'value.fields-include' to EXCEPT_KEY.",
    );
  }
  return {
    fields: new Located(fields.map(literally), name.place),
    prefix: located(prefix),
    inValue: inValue ? undefined : 'false',
    json: jsonStyle(options, 'key.json.'),
  };
}

function jsonStyle(options: Options, scope: string): Settings | undefined {
  // These apply only to reading, or to map columns, which are not supported.
  const unused = ['ignore-parse-errors', 'fail-on-missing-field', 'map-null-key.mode', 'map-null-key.literal'];
  for (const name of unused) options.get(scope + name);
  if (scope.endsWith('debezium-json.')) options.choice(`${scope}schema-include`, ['false']);
  const style = {
    timestamps: options.choice(`${scope}timestamp-format.standard`, ['SQL', 'ISO-8601'])?.toLowerCase(),
    plainDecimals: options.flag(`${scope}encode.decimal-as-plain-number`) ? 'true' : undefined,
    omitNulls: options.flag(`${scope}encode.ignore-null-fields`) ? 'true' : undefined,
  };
  return Object.values(style).some(Boolean) ? style : undefined;
}
