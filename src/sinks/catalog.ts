import type * as z from 'zod';
import type { Sink } from '../core/sink.js';
import type { IamStatement } from './aws/options.js';
import type { SinkContext } from './context.js';

export type { SinkContext };

/** A sink's `options.ts` exports these. It is loaded only while a configuration is read. */
interface SinkOptionsModule {
  readonly fields: z.ZodRawShape;
  /** Returns the settings that hold a secret, with their values, so that a build can refuse to embed them. */
  secrets?(options: never): Record<string, string | undefined>;
  /** Returns the permissions that a function's role needs. */
  iam?(options: never): IamStatement[];
  /** Throws if the options do not go with the sink's `commitMarks`, which is given among them. */
  checkCommitMarks?(options: never, key: string): void;
  /** Makes paths absolute, given the folder of the configuration. */
  resolvePaths?(options: never, folder: string): object;
}

/** A sink's `sink.ts` exports this. It checks the values that variables have supplied, and does not connect yet. */
export interface SinkModule {
  createSink(options: never, context: SinkContext): Sink | Promise<Sink>;
}

interface SinkType {
  options(): Promise<SinkOptionsModule>;
  sink(): Promise<SinkModule>;
  /** The sink is a `Sink<BatchItem>`. Without this, `commitMarks` is refused. */
  readonly takesCommitMarks?: true;
  /** Tells whether the sink finds, orders or replaces rows by their key. If so, `select` may not drop the key. */
  needsKey?(options: Readonly<Record<string, unknown>>): boolean;
}

const mirrorNeedsKey: SinkType['needsKey'] = ({ mode, key }) => mode !== 'history' && key === undefined;

export const SINK_TYPES: Readonly<Record<string, SinkType>> = {
  log: { options: () => import('./log/options.js'), sink: () => import('./log/sink.js'), takesCommitMarks: true },
  postgres: {
    options: () => import('./postgres/options.js'),
    sink: () => import('./postgres/sink.js'),
    needsKey: mirrorNeedsKey,
  },
  mysql: {
    options: () => import('./mysql/options.js'),
    sink: () => import('./mysql/sink.js'),
    needsKey: mirrorNeedsKey,
  },
  kafka: {
    options: () => import('./kafka/options.js'),
    sink: () => import('./kafka/sink.js'),
    takesCommitMarks: true,
    needsKey: ({ format }) => format === undefined,
  },
  sqs: {
    options: () => import('./sqs/options.js'),
    sink: () => import('./sqs/sink.js'),
    takesCommitMarks: true,
    needsKey: ({ queue }) => String(queue).endsWith('.fifo'),
  },
  kinesis: {
    options: () => import('./kinesis/options.js'),
    sink: () => import('./kinesis/sink.js'),
    takesCommitMarks: true,
    needsKey: () => true,
  },
  eventbridge: {
    options: () => import('./eventbridge/options.js'),
    sink: () => import('./eventbridge/sink.js'),
    takesCommitMarks: true,
  },
  s3: { options: () => import('./s3/options.js'), sink: () => import('./s3/sink.js'), takesCommitMarks: true },
  redis: { options: () => import('./redis/options.js'), sink: () => import('./redis/sink.js'), takesCommitMarks: true },
  custom: {
    options: () => import('./custom/options.js'),
    sink: () => import('./custom/sink.js'),
    takesCommitMarks: true,
  },
  jdbc: { options: () => import('./jdbc/options.js'), sink: () => import('./jdbc/sink.js') },
  blackhole: {
    options: () => import('./blackhole/options.js'),
    sink: () => import('./blackhole/sink.js'),
    takesCommitMarks: true,
  },
  webhook: {
    options: () => import('./webhook/options.js'),
    sink: () => import('./webhook/sink.js'),
    takesCommitMarks: true,
  },
};
