// Reads the options of the vendors' two connectors.
import type { FormatName } from '../../core/change.js';
import { hasVariable } from '../../core/plan.js';
import type { Option, TableDefinition } from '../../sql/job/statements.js';
import { clientSettings, ignoreTuning } from './kafka-client.js';
import { located, type Options, type Settings } from './options.js';
import { exactTable, matchingTables, type TableFilter } from './table-filter.js';

export const SOURCE_CONNECTORS = ['dts', 'tdsql-subscribe'] as const;

export interface SourceTable {
  readonly table: TableDefinition;
  readonly format: FormatName;
  readonly topic: Option;
  readonly group: Option | undefined;
  /** Holds the brokers and the login. */
  readonly client: Settings;
  readonly start: Option;
  readonly filter: TableFilter;
}

export function sourceTable(connector: (typeof SOURCE_CONNECTORS)[number], options: Options): SourceTable {
  ignoreTuning(options);
  options.ignore(
    /^scan\.(?:topic-partition-discovery\.interval|parallelism|watermark\..*)$/,
    /^properties\.auto\.offset\.reset$/,
  );
  const source = connector === 'dts' ? alibaba(options) : tencent(options);
  options.refuseUnread();
  return source;
}

function alibaba(options: Options): SourceTable {
  options.requireChoice('format', ['dts-cdc']);
  const sid = options.get('dts.sid');
  const group = options.get('dts.group') ?? sid;
  const [user, password] = [options.get('dts.user'), options.get('dts.password')];
  const login = user &&
    password && { user: located(user, (name) => accountOf(name, sid, group)), password: located(password) };
  return {
    table: options.table,
    format: 'alibaba-avro',
    topic: options.require('topic'),
    group,
    client: { brokers: located(options.require('dts.server')), ...login },
    start: checkpointOf(options, sid),
    filter: exactTable(options.require('dts-cdc.table.name')),
  };
}

/**
 * The connector logs in as user-sid, or as the user alone. The relay appends the group unless the name has a suffix.
 */
function accountOf(user: string, sid: Option | undefined, group: Option | undefined): string {
  if (group?.value === sid?.value) return user;
  if (!sid) return `${user}-`;
  return user.includes('-') ? user : `${user}-${sid.value}`;
}

/** Without a sid the connector counts milliseconds, so a shorter number is a time before any record. */
function checkpointOf(options: Options, sid: Option | undefined): Option {
  const { value, place } = options.require('dts.checkpoint');
  if (!sid && /^[1-9]\d{0,11}$/.test(value.trim())) return { value: 'earliest', place };
  return timeOf(options, 'dts.checkpoint', 'group');
}

function tencent(options: Options): SourceTable {
  options.requireChoice(options.get('value.format') ? 'value.format' : 'format', ['protobuf']);
  return {
    table: options.table,
    format: 'tencent-protobuf',
    topic: options.require('topic'),
    group: options.get('properties.group.id'),
    client: clientSettings(options),
    start: tencentStart(options),
    filter: matchingTables(options.get('tdsql.database.name'), options.get('tdsql.table.name')),
  };
}

function tencentStart(options: Options): Option {
  const key = 'scan.startup.mode';
  const mode = options.choice(key, [
    'group-offsets',
    'earliest-offset',
    'latest-offset',
    'specific-offsets',
    'timestamp',
  ]);
  // The vendor's own documentation has the misspelling "miles".
  const millis = `scan.startup.timestamp-${options.get('scan.startup.timestamp-miles') ? 'miles' : 'millis'}`;
  options.ignore(/^scan\.startup\.(?:timestamp-millis|specific-offsets)$/);
  if (mode === 'timestamp') return timeOf(options, millis, 'earliest');
  if (mode === 'specific-offsets') return options.require('scan.startup.specific-offsets');
  const value = mode === 'earliest-offset' ? 'earliest' : mode === 'latest-offset' ? 'cutover' : 'group';
  return { value, place: (options.get(key) ?? options.table.name).place };
}

/** `zero` is the start to use when the value is 0 or less. */
function timeOf(options: Options, name: string, zero: string): Option {
  const { value, place } = options.require(name);
  if (/^(?:-\d+|0+)$/.test(value.trim())) return { value: zero, place };
  if (/^(?:\d{10}|\d{13})$/.test(value.trim()) || hasVariable(value)) return { value: value.trim(), place };
  throw options.fault(name, `'${name}' is not a Unix time.`, 'Write seconds in 10 digits, or milliseconds in 13.');
}
