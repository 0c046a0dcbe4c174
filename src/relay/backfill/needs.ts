// A mirror's own tables say which loads it needs. The job holds how far they are. This file brings the job in line.

import { loadCommand } from '../../core/commands.js';
import { RelayError } from '../../core/errors.js';
import type { MirrorNeeds, NeededLoad } from '../../core/mirror.js';
import { hasEnded, idOf, type Job, openJob, type Task } from './jobs.js';

/** Returns the very same job if it is in line already. */
export function withNeeds(job: Job | undefined, needs: MirrorNeeds, now: number): Job | undefined {
  const unmet = new Map(needs.loads.map((need) => [idOf(need.table), need]));
  const old = job?.tasks ?? [];
  const needed = new Map(unmet);
  const kept = old.filter((task) => isStillWanted(task, needed.get(idOf(task))));
  for (const task of kept) if (!task.keys) unmet.delete(idOf(task));
  const isListed = !needs.listing || job?.awaitsListing;
  if (kept.length === old.length && unmet.size === 0 && isListed) return job;

  const tasks = [...kept, ...[...unmet.values()].map(taskFor)];
  const changed = { ...openJob(job, now), tasks, awaitsListing: needs.listing || job?.awaitsListing || undefined };
  return { ...changed, endedAt: hasEnded(changed) ? now : undefined };
}

function isStillWanted({ id, cause, keys, hasBegun, isCancelled }: Task, need: NeededLoad | undefined): boolean {
  if (keys) return !need || need.isFirst === true;
  if (cause !== undefined || isCancelled) return need?.id === id;
  return !need || need.id === id || !hasBegun;
}

function taskFor({ table, id, reason, isFirst, isUnasked, readyAt }: NeededLoad): Task {
  const task = {
    database: table.database,
    name: table.name,
    id,
    cause: reason,
    isFirst,
    readyAt,
    estimate: 0,
    rows: 0,
  };
  if (!isUnasked) return task;
  const refusal = new RelayError('BACKFILL_REFUSED', {
    message: "It is not loaded unasked, since the sink's tables do not name it and the stream has had no row of it.",
    nextStep: `To load it, run ${loadCommand(table)}.`,
  });
  return { ...task, problem: refusal.toJSON(), readyAt: Number.MAX_SAFE_INTEGER };
}
