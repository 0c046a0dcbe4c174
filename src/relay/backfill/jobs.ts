// Backfill jobs are a stored format, like the documents of checkpoint/documents.ts.

import type { Cell, TableName } from '../../core/change.js';
import type { Problem } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { BatchLimit } from '../checkpoint/documents.js';
import { DocumentKey, FORMAT, type StateHome } from '../checkpoint/documents.js';

/** Describes the load of one table. */
export type Task = TableName & {
  /** The id distinguishes this load from an earlier one of the same table. */
  readonly id: string;
  readonly estimate: number;
  /** If this is set, only the rows with these keys are loaded. Each key maps column names to cells. */
  readonly keys?: readonly Readonly<Record<string, Cell>>[];
  /** This is the last key that was delivered. */
  readonly after?: readonly Cell[];
  /** This is set once every row is loaded. It says how far the mirror's keys have been checked against the source. */
  readonly pruning?: { readonly after?: readonly string[] };
  readonly createdAt?: string;
  /** The first chunk was read at this time, in Unix milliseconds. */
  readonly startedAt?: number;
  /** The table's columns were first found to differ from the mirror's at this time. */
  readonly differsSince?: number;
  readonly rows: number;
};

export type Job = {
  /** The first task is the one in progress. */
  readonly tasks: readonly Task[];
  /** This many rows have been read from the source since `startedAt`. */
  readonly rows: number;
  readonly removed: number;
  /** This counts every row that was ever loaded for the sink. It gives each loaded row its own sequence. */
  readonly serial: number;
  readonly startedAt: number;
  readonly endedAt?: number;
  /** At most `rate` rows are read in a second. `readyAt` is the time at which that allows the next chunk. */
  readonly rate?: number;
  readonly readyAt?: number;
  /** A call last worked on the job at this time. */
  readonly triedAt?: number;
  readonly batch?: BatchLimit;
  readonly isPaused?: boolean;
  readonly problem?: Problem;
};

export type Request = Pick<Task, 'database' | 'name' | 'estimate' | 'keys'>;

type BackfillDocument = { readonly format: number; readonly jobs: Readonly<Record<string, Job>> };

/** This limits the keys that the state holds. A longer list becomes a load of the whole table. */
const MAX_KEY_CHARACTERS = 50_000;

function jobsDocument(home: StateHome): DocumentKey<BackfillDocument> {
  return new DocumentKey(home, `backfill#${home.name}`, ({ jobs }) =>
    Object.values(jobs ?? [{}]).every(({ tasks }) => Array.isArray(tasks)),
  );
}

/** Returns the job of each sink, by the sink's name. */
export async function readJobs(home: StateHome): Promise<Map<string, Job>> {
  return new Map(Object.entries((await jobsDocument(home).read())?.document.jobs ?? {}));
}

/** Calls and operators both write jobs without a lease. After a conflict, `change` runs again on the newer job. */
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

/** Adds tables to a sink's job. If a whole table is requested again, its load starts again from the beginning. */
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
  /** This and `secondsLeft` are computed from the source's estimates and the speed so far. */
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
