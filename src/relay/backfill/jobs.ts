// Backfill jobs are a stored format, like the documents of checkpoint/documents.ts.

import type { Cell, TableName } from '../../core/change.js';
import type { Problem } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { type BatchLimit, DocumentKey, FORMAT, type StateHome } from '../checkpoint/documents.js';

/** Describes the load of one table. */
export type Task = TableName & {
  /** The id distinguishes this load from an earlier one of the same table. */
  readonly id: string;
  readonly estimate: number;
  /** This says why the relay loads the table by itself. It is missing if the operator has asked for the load. */
  readonly cause?: string;
  /** The table is not wrong, but lacks its earlier rows. Such a load removes nothing. */
  readonly isFirst?: true;
  /** If this is set, only the rows with these keys are loaded. Each key maps column names to cells. */
  readonly keys?: readonly Readonly<Record<string, Cell>>[];
  /** This is the last key that was delivered. */
  readonly after?: readonly Cell[];
  /** This is set once every row is loaded. It says how far the mirror's keys have been checked against the source. */
  readonly pruning?: { readonly after?: readonly string[] };
  readonly createdAt?: string;
  /** The table's columns were first found to differ from the mirror's at this time, in Unix milliseconds. */
  readonly differsSince?: number;
  readonly rows: number;
  /** The mirror has been told of this load. */
  readonly hasBegun?: true;
  /** The tasks of its parent tables have been put before it. */
  readonly isOrdered?: true;
  /** The operator has cancelled it, and the mirror has still to be told. */
  readonly isCancelled?: true;
  readonly readyAt?: number;
  /** It cannot go on. The other tasks do. */
  readonly problem?: Problem;
  readonly failingSince?: number;
  /** The stream will probably end the problem, so no person is told of it yet. */
  readonly mayPass?: true;
};

export type Job = {
  readonly tasks: readonly Task[];
  /** The source's tables have still to be listed, and each then gets a task. */
  readonly awaitsListing?: true;
  /** This many rows have been read from the source since `startedAt`. */
  readonly rows: number;
  readonly removed: number;
  /** This counts every row that was ever loaded for the sink. It gives each loaded row its own sequence. */
  readonly serial: number;
  readonly startedAt: number;
  readonly endedAt?: number;
  /** A row was last read from the source at this time. */
  readonly readAt?: number;
  /** At most `rate` rows are read in a second. `readyAt` is the time at which that allows the next chunk. */
  readonly rate?: number;
  readonly readyAt?: number;
  /** A call last worked on the job at this time. */
  readonly triedAt?: number;
  readonly batch?: BatchLimit;
  readonly isPaused?: boolean;
  /** No task can go on. */
  readonly problem?: Problem;
};

/** This says when a mirror needs its stream paused for other work than a load. */
export type Upkeep = {
  /** Foreign keys of the target are waiting to be put back. */
  readonly foreignKeys?: true;
  /** The last round of the standing check began at this time. */
  readonly checkedAt?: number;
  /** That round has not ended, and goes on at this time. */
  readonly checksAt?: number;
  /** This says why that round ended early. */
  readonly warning?: string;
};

export type Request = Pick<Task, 'database' | 'name' | 'estimate' | 'keys'>;

export type BackfillDocument = {
  readonly format: number;
  readonly jobs: Readonly<Record<string, Job>>;
  readonly upkeep?: Readonly<Record<string, Upkeep>>;
};

/** This limits the keys that the state holds. A longer list becomes a load of the whole table. */
export const MAX_KEY_CHARACTERS = 50_000;

function backfillDocument(home: StateHome): DocumentKey<BackfillDocument> {
  return new DocumentKey(home, `backfill#${home.name}`, ({ jobs }) =>
    Object.values(jobs ?? [{}]).every(({ tasks }) => Array.isArray(tasks)),
  );
}

export async function readBackfills(home: StateHome): Promise<BackfillDocument> {
  return (await backfillDocument(home).read())?.document ?? { format: FORMAT, jobs: {} };
}

/** Calls and operators both write without a lease. After a conflict, `change` runs again on the newer document. */
export async function changeBackfills(
  home: StateHome,
  change: (document: BackfillDocument) => BackfillDocument,
): Promise<BackfillDocument> {
  const key = backfillDocument(home);
  for (;;) {
    const stored = await key.read();
    const old = stored?.document ?? { format: FORMAT, jobs: {} };
    const changed = change(old);
    if (changed === old || (await key.swap(stored?.version, changed))) return changed;
  }
}

/** Nothing is written if `change` returns undefined. */
export async function changeJob(
  home: StateHome,
  sink: string,
  change: (job: Job | undefined) => Job | undefined,
): Promise<Job | undefined> {
  let job: Job | undefined;
  await changeBackfills(home, (document) => {
    job = change(own(document.jobs, sink));
    return job ? { ...document, jobs: { ...document.jobs, [sink]: job } } : document;
  });
  return job;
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
    const earlier = job?.tasks ?? [];
    let room = MAX_KEY_CHARACTERS - JSON.stringify(earlier.map(({ keys }) => keys)).length;
    const tasks = requests.map(({ database, name, estimate, keys }, i): Task => {
      room -= JSON.stringify(keys ?? []).length;
      return { database, name, estimate, keys: room >= 0 ? keys : undefined, id: `${id}.${i}`, rows: 0 };
    });
    const whole = new Set(tasks.filter(({ keys }) => !keys).map(idOf));
    const kept = earlier.filter((task) => !whole.has(idOf(task)));
    return { ...openJob(job, home.clock.now()), ...settings, problem: undefined, tasks: [...kept, ...tasks] };
  });
}

/** Returns the job if it has work left, and otherwise a new one. */
export function openJob(job: Job | undefined, now: number): Job {
  if (job && !hasEnded(job)) return job;
  return {
    tasks: [],
    rows: 0,
    removed: 0,
    serial: job?.serial ?? 0,
    startedAt: now,
    readAt: job?.readAt ?? job?.endedAt,
  };
}

export function hasEnded({ tasks, awaitsListing }: Job): boolean {
  return tasks.length === 0 && !awaitsListing;
}

/** A mirror must learn of a cancelled load that it knows of, or it would ask for that load again. */
export function cancelled(job: Job, now: number): Job {
  const known = job.tasks.filter(({ keys, cause, hasBegun }) => !keys && (cause !== undefined || hasBegun));
  const tasks = known.map(({ database, name, id, cause }): Task => {
    return { database, name, id, cause, estimate: 0, rows: 0, isCancelled: true };
  });
  return { ...job, tasks, awaitsListing: undefined, isPaused: undefined, problem: undefined, endedAt: now };
}

export function idOf({ database, name }: TableName): string {
  return `${database}\0${name}`;
}
