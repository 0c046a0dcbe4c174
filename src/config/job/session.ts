// Checks what a job may `SET`.
import { hasVariable } from '../../core/plan.js';
import { LENGTH_ENFORCER, NULL_ENFORCER } from '../../sql/job/enforcers.js';
import { JobFault, shown } from '../../sql/job/fault.js';
import { TIME_ZONE } from '../../sql/job/flows.js';
import type { Option } from '../../sql/job/statements.js';

/** Keys with these prefixes configure a Flink cluster. */
const CLUSTER = [
  ...['akka', 'blob', 'classloader', 'client', 'cluster', 'compiler', 'dstl', 'env', 'execution', 'flink', 'fs'],
  ...['heartbeat', 'high-availability', 'historyserver', 'io', 'job', 'jobmanager', 'jobstore', 'kubernetes'],
  ...['metrics', 'parallelism', 'pekko', 'pipeline', 'python', 'queryable-state', 'resourcemanager', 'rest'],
  ...['restart-strategy', 's3', 'security', 'slot', 'slotmanager', 'sql-client', 'sql-gateway', 'state', 'task'],
  ...['taskmanager', 'traces', 'web', 'yarn'],
];

/** These keys under `table.` tune the planner, or concern only unsupported features such as joins and windows. */
const PLANNER = [
  ...['builtin-catalog-name', 'builtin-database-name', 'display', 'dml-sync', 'dynamic-table-options'],
  ...['generated-code', 'optimizer', 'plan', 'planner', 'resources', 'rtas-ctas'],
  ...['exec.async-lookup', 'exec.async-scalar', 'exec.async-state', 'exec.deduplicate', 'exec.disabled-operators'],
  ...['exec.emit', 'exec.hive', 'exec.interval-join', 'exec.legacy-transformation-uids', 'exec.local-hash-agg'],
  ...['exec.mini-batch', 'exec.operator-fusion-codegen', 'exec.rank', 'exec.resource', 'exec.shuffle-mode'],
  ...['exec.simplify-operator-name-enabled', 'exec.sort', 'exec.source.idle-timeout', 'exec.spill-compression'],
  ...['exec.state', 'exec.uid', 'exec.window-agg', 'exec.sink.keyed-shuffle', 'exec.sink.nested-constraint-enforcer'],
  ...['exec.sink.rowtime-inserter', 'exec.sink.upsert-materialize', 'exec.sink.upsert-materialize-strategy'],
];

const HARMLESS = [...CLUSTER, ...PLANNER.map((key) => `table.${key}`)];

/** These keys change what a job writes. Only the listed values are supported. */
const CHOICES = new Map([
  ['execution.runtime-mode', ['streaming', 'automatic']],
  ['execution.type', ['streaming']],
  ['table.sql-dialect', ['default']],
  ['table.exec.legacy-cast-behaviour', ['disabled']],
  ['table.exec.source.cdc-events-duplicate', ['false']],
  [LENGTH_ENFORCER, ['ignore', 'trim_pad']],
  [NULL_ENFORCER, ['error', 'drop']],
]);

export function checkSetting(key: string, { value, place }: Option): void {
  if (key === TIME_ZONE && hasVariable(value))
    throw new JobFault(place, `'${key}' cannot be a variable.`, 'Name the zone.');
  const choices = CHOICES.get(key);
  if (choices && !choices.includes(value.trim().toLowerCase())) {
    const supported = choices.map((choice) => `'${choice}'`).join(' or ');
    throw new JobFault(place, `'${key}' is supported only as ${supported}.`, 'Correct or remove this SET.');
  }
  if (choices || key === TIME_ZONE || HARMLESS.some((stem) => `${key}.`.startsWith(`${stem}.`))) return;
  throw new JobFault(place, `The setting '${shown(key)}' is unknown, or not supported.`, 'Correct or remove this SET.');
}
