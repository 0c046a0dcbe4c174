import type { SaslMechanism } from './broker.js';
import type { FormatName } from './change.js';
import type { Json } from './json.js';
import type { StartSetting } from './start.js';

/** A checked configuration, as plain JSON. Its text may still hold `${NAME}`, which is filled in when it runs. */
export interface Plan {
  readonly name: string;
  /** Where it was read from, for the commands that errors suggest. */
  readonly file?: string;
  readonly source: SourcePlan;
  readonly state: StatePlan;
  readonly limits: { readonly seconds?: string; readonly changes?: string };
  /** Keep polling until the time bound, even when caught up. */
  readonly linger?: boolean;
  /** How many calls a deployment runs side by side, each on its share of the partitions. */
  readonly concurrency?: number;
  readonly backfill?: { readonly url: string; readonly cascades?: 'refuse' | 'accept' };
  readonly alerts?: AlertsPlan;
  readonly sinks: readonly SinkPlan[];
}

export const ALERT_FORMATS = ['dingtalk', 'wecom', 'feishu', 'slack', 'json'] as const;

export interface AlertsPlan {
  readonly webhook?: string;
  /** By default the webhook's host decides. */
  readonly format?: (typeof ALERT_FORMATS)[number];
  /** The robot's signing secret. */
  readonly secret?: string;
  readonly lagSeconds?: string;
  readonly headroomSeconds?: string;
}

export const DEFAULT_ALERTS = { lagSeconds: '900', headroomSeconds: '21600' } as const;

export interface SourcePlan {
  readonly format: FormatName;
  /** Each entry is one `host:port`, or several joined by commas. */
  readonly brokers: readonly string[];
  readonly topic: string;
  readonly group?: string;
  /** The further topics of a subscription that has several, each with its own group. */
  readonly moreTopics?: readonly { readonly topic: string; readonly group?: string }[];
  readonly user?: string;
  readonly password?: string;
  readonly mechanism?: SaslMechanism;
  readonly tls?: { readonly ca?: string };
  readonly start?: StartSetting;
  readonly commit?: boolean;
}

export type StatePlan =
  | { readonly type: 'dynamodb'; readonly table: string; readonly region?: string; readonly endpoint?: string }
  | { readonly type: 'file'; readonly path: string; readonly folder?: string }
  | { readonly type: 'postgres' | 'mysql'; readonly url: string }
  | { readonly type: 'memory' };

export const ORDERS = ['source', 'partition'] as const;
export type Order = (typeof ORDERS)[number];

export interface SinkPlan {
  readonly name: string;
  readonly type: string;
  readonly start?: StartSetting;
  /** Table patterns. None means every table. */
  readonly tables: readonly string[];
  /** It gets the tables that schema tools work on, too. */
  readonly workTables?: boolean;
  /** `where`, `select` and their kin, as they were written. */
  readonly transform?: { readonly [key: string]: Json | undefined };
  readonly masks?: MasksPlan;
  readonly rate?: string;
  readonly after?: string;
  /** By default `source` for a sink that stores its own cursors, and otherwise `partition`. */
  readonly order?: Order;
  /** The sink gets a mark after the last row of each transaction. */
  readonly commitMarks?: boolean;
  readonly deadLetters?: { readonly type: string; readonly [key: string]: Json | undefined };
  /** The settings that belong to the sink's type. */
  readonly options: { readonly [key: string]: Json | undefined };
}

export const MASK_KINDS = ['partial', 'hash', 'redact'] as const;

/** Each pattern is `database.table.column`. */
export interface MasksPlan {
  readonly omit?: readonly string[];
  readonly mask?: Readonly<Record<string, (typeof MASK_KINDS)[number]>>;
  /** Columns that inherit no mask from another table or column. */
  readonly unmask?: readonly string[];
  /** The secret of `hash`. */
  readonly key?: string;
}

/** `${NAME}`; with a second `$` before it, it stands for itself. */
export const VARIABLE = /\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}/g;

export function hasVariable(text: string): boolean {
  return [...text.matchAll(VARIABLE)].some(([, escaped]) => !escaped);
}

/** Text for a plan that must come out exactly as it went in. */
export function literally(text: string): string {
  return text.replace(/\$\{[A-Za-z_][A-Za-z0-9_]*\}/g, (variable) => `$${variable}`);
}

/** The names of the variables in any part of a plan. */
export function variablesIn(settings: unknown): string[] {
  const matches = [...JSON.stringify(settings).matchAll(VARIABLE)];
  return [...new Set(matches.flatMap(([, escaped, name]) => (escaped || !name ? [] : [name])))];
}
