// A stored format, like those of documents.ts.

import type { Cell, TableName } from '../../core/change.js';
import type { Problem } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { BatchLimit } from '../checkpoint/documents.js';
import { DocumentKey, FORMAT, type StateHome } from '../checkpoint/documents.js';

/** One table to load. */
export type Task = TableName & {
  /** Tells it from an earlier request for the same table. */
  readonly id: string;
  readonly estimate: number;
  /** Only these rows, each as its key's cells by column name. */
  readonly keys?: readonly Readonly<Record<string, Cell>>[];
  /** The last key that was delivered. */
  readonly after?: readonly Cell[];
  /** Set once every row is loaded: how far the mirror's own keys have been checked against the source. */
  readonly pruning?: { readonly after?: readonly string[] };
  readonly createdAt?: string;
  /** When its first chunk was read, in Unix milliseconds. */
  readonly startedAt?: number;
  /** When its columns were first found to differ from the mirror's. */
  readonly differsSince?: number;
  readonly rows: number;
};

export type Job = {
  /** The first is under way. */
  readonly tasks: readonly Task[];
  /** Read from the source since `startedAt`. */
  readonly rows: number;
  readonly removed: number;
  /** Numbers every row ever loaded for the sink, for its sequence. */
  readonly serial: number;
  readonly startedAt: number;
  readonly endedAt?: number;
  /** The most rows to read in a second, and when that allows the next chunk. */
  readonly rate?: number;
  readonly readyAt?: number;
  /** When it last had its turn. */
  readonly triedAt?: number;
  readonly batch?: BatchLimit;
  readonly isPaused?: boolean;
  readonly problem?: Problem;
};

export type Request = Pick<Task, 'database' | 'name' | 'estimate' | 'keys'>;

type BackfillDocument = { readonly format: number; readonly jobs: Readonly<Record<string, Job>> };

/** Keys are kept in one item of the state. A longer list becomes a load of the whole table. */
const MAX_KEY_CHARACTERS = 50_000;

function jobsDocument(home: StateHome): DocumentKey<BackfillDocument> {
  return new DocumentKey(home, `backfill#${home.name}`, ({ jobs }) =>
    Object.values(jobs ?? [{}]).every(({ tasks }) => Array.isArray(tasks)),
  );
}

/** By sink. */
export async function readJobs(home: StateHome): Promise<Map<string, Job>> {
  return new Map(Object.entries((await jobsDocument(home).read())?.document.jobs ?? {}));
}

/** Calls and operators both write here without a lease, so `change` may be run again on what another has written. */
export async function changeJob(
  home: StateHome,
  sink: string,
  change: (job: Job | undefined) => Job | undefined,
): Promise<Job | undefined> {
  const key = jobsDocument(home);
  for (;;) {
    const stored = await key.read();
    const job = change(own(stored?.document.jobs, sink));
    if (!job || (await key.swap(stored?.version, { format: FORMAT, jobs: { ...stored?.document.jobs, [sink]: job } })))
      return job;
  }
}

/** A table that is asked for again begins again. */
export function requestLoads(
  home: StateHome,
  sink: string,
  requests: readonly Request[],
  id: string,
  settings: Partial<Job> = {},
): Promise<Job | undefined> {
  return changeJob(home, sink, (job) => {
    const idOf = ({ database, name }: TableName): string => `${database}\0${name}`;
    const earlier = job?.tasks ?? [];
    let room = MAX_KEY_CHARACTERS - JSON.stringify(earlier.map(({ keys }) => keys)).length;
    const tasks = requests.map(({ database, name, estimate, keys }, i): Task => {
      room -= JSON.stringify(keys ?? []).length;
      return { database, name, estimate, keys: room >= 0 ? keys : undefined, id: `${id}.${i}`, rows: 0 };
    });
    const whole = new Set(tasks.filter(({ keys }) => !keys).map(idOf));
    const kept = earlier.filter((task) => !whole.has(idOf(task)));
    const going =
      earlier.length > 0 && job ? job : { rows: 0, removed: 0, serial: job?.serial ?? 0, startedAt: home.clock.now() };
    return { ...going, ...settings, problem: undefined, tasks: [...kept, ...tasks] };
  });
}

export function isActive(job: Job | undefined): job is Job {
  return job !== undefined && job.tasks.length > 0 && !job.isPaused;
}

export interface BackfillReport {
  readonly sink: string;
  readonly status: 'loading' | 'paused' | 'failing' | 'done';
  readonly table?: string;
  readonly tablesLeft: number;
  readonly rows: number;
  readonly removed: number;
  /** From the source's estimates, and the pace so far. */
  readonly rowsLeft: number;
  readonly secondsLeft?: number;
  readonly problem?: Problem;
}

export function reportJob(
  sink: string,
  { tasks, rows, removed, startedAt, isPaused, problem }: Job,
  now: number,
): BackfillReport {
  const [task] = tasks;
  const rowsLeft = tasks.reduce(
    (sum, { estimate, keys, pruning, rows: done }) =>
      sum + (pruning ? 0 : Math.max(0, (keys?.length ?? estimate) - done)),
    0,
  );
  return {
    sink,
    status: !task ? 'done' : isPaused ? 'paused' : problem ? 'failing' : 'loading',
    table: task && `${task.database}.${task.name}`,
    tablesLeft: tasks.length,
    rows,
    removed,
    rowsLeft,
    secondsLeft: task && rows > 0 ? Math.round((rowsLeft * (now - startedAt)) / 1000 / rows) : undefined,
    problem: task && !isPaused ? problem : undefined,
  };
}
