import { planOf } from '../config/load.js';
import type { SaslMechanism } from '../core/broker.js';
import type { FormatName } from '../core/change.js';
import { configError } from '../core/errors.js';
import type { Logger } from '../core/log.js';
import { literally, type MasksPlan, type Order, type Plan } from '../core/plan.js';
import type { NativeChange, NativeCommitMark } from '../sinks/custom/api.js';

/** Has the keys of a `relay.yaml` with one sink, in one flat object. Text is literal: `${NAME}` is not filled in. */
export interface SubscriptionOptions<Marks extends boolean = false> {
  /** Names the cursors. Two programs with one name and state share the changes between them. */
  name: string;
  format: FormatName;
  brokers: string | readonly string[];
  topic?: string;
  topics?: readonly { topic: string; group?: string }[];
  group?: string;
  user?: string;
  password?: string;
  mechanism?: SaslMechanism;
  tls?: boolean | { ca?: string };
  start?: string | number | Date | Readonly<Record<number, number>>;
  commit?: boolean;
  /** The default is a file under `.dts-relay/` in the working directory. */
  state?:
    | { type: 'dynamodb'; table: string; region?: string; endpoint?: string }
    | { type: 'postgres' | 'mysql'; url: string }
    | { type: 'file'; path?: string }
    | { type: 'memory' };
  limits?: { seconds?: number; changes?: number };
  tables?: readonly string[];
  workTables?: boolean;
  order?: Order;
  commitMarks?: Marks;
  where?: string;
  select?: string;
  changed?: readonly string[];
  /** Each pattern is `database.table.column`. */
  omit?: readonly string[];
  mask?: MasksPlan['mask'];
  maskKey?: string;
  unmask?: readonly string[];
  /** Receives warnings. By default they go to standard error. */
  logger?: Logger;
}

/** A program gets commit marks only if it asks for them. */
export type Delivered<Marks extends boolean> = Marks extends true ? NativeChange | NativeCommitMark : NativeChange;

/** This sink type stands for the calling program. */
export const PROGRAM = 'program';

export async function planFor({
  name,
  state,
  limits,
  tables,
  workTables,
  order,
  commitMarks,
  where,
  select,
  changed,
  omit,
  mask,
  maskKey,
  unmask,
  logger: _,
  ...source
}: SubscriptionOptions<boolean>): Promise<Plan> {
  const value = asSettings({
    name,
    source,
    state,
    limits,
    sinks: {
      [PROGRAM]: {
        type: 'log',
        tables,
        workTables,
        order,
        commitMarks,
        where,
        select,
        changed,
        omit,
        mask,
        maskKey,
        unmask,
      },
    },
  });
  const error = (_path: unknown, message: string, nextStep: string) =>
    configError(message.replace(/\bsource\.|\bsinks\.program\./g, ''), nextStep);
  const plan = await planOf({ value, error }, process.cwd());
  return { ...plan, sinks: plan.sinks.map((sink) => ({ ...sink, type: PROGRAM })) };
}

/** Turns every scalar into text, as the YAML reader does. */
function asSettings(options: object): unknown {
  const json = JSON.stringify(options, (key, value) => {
    if (typeof value === 'object' || value === undefined) return value;
    // These two hold SQL, where variables are refused, so they need no escaping.
    return key === 'where' || key === 'select' ? value : literally(String(value));
  });
  return JSON.parse(json);
}
