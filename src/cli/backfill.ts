import { randomUUID } from 'node:crypto';
import { configError, type RelayError } from '../core/errors.js';
import type { SourceTable } from '../core/table-source.js';
import { parseNumber, RATE } from '../core/values.js';
import { cancelled, changeJob, hasEnded, type Job, requestLoads } from '../relay/backfill/jobs.js';
import { nameOf, refusalOf } from '../relay/backfill/tables.js';
import { confirm, operate, type TargetFlags } from './operator.js';
import { chooseSink, type SourceSession, withSource } from './source-session.js';
import { count, Exit, tell } from './terminal.js';

interface BackfillFlags extends TargetFlags {
  tables?: string[];
  rate?: string;
  pause?: boolean;
  resume?: boolean;
  cancel?: boolean;
}

export function backfill(path: string, flags: BackfillFlags): Promise<number> {
  const rate = flags.rate === undefined ? undefined : parseNumber(flags.rate, '--rate', { ...RATE, min: 0 });
  const limit = rate === undefined ? {} : { rate: rate || undefined, readyAt: undefined };
  const asked = [flags.tables, flags.pause, flags.resume, flags.cancel].filter(Boolean).length;
  if (asked > 1 || (asked === 0 && rate === undefined)) {
    throw configError('Say what to do.', 'Give one of --tables, --pause, --resume and --cancel, or --rate alone.');
  }
  return flags.tables
    ? withSource(path, flags, (session) => request(session, flags, limit))
    : control(path, flags, limit);
}

async function request(
  { relay, route, backfill: settings, tables }: SourceSession,
  flags: TargetFlags,
  limit: Partial<Job>,
): Promise<number> {
  const refusals = tables.flatMap((table: SourceTable): RelayError[] =>
    [refusalOf(table, route, settings) ?? []].flat(),
  );
  const [refusal] = refusals;
  if (refusal) throw configError(refusals.map(({ message }) => message).join(' '), refusal.nextStep);

  for (const table of tables) tell(`${nameOf(table)}: about ${count(table.estimate, 'row')}`);
  const removal = route.sink.mirror ? ', and loses those that the source no longer has' : '';
  tell(`Sink "${route.name}" gets each of these rows, marked source.snapshot${removal}. Its stream goes on meanwhile.`);
  if (!(await confirm(flags))) return Exit.DONE;
  await requestLoads(relay, route.name, tables, randomUUID(), limit);
  tell('The calls do the work from now on; "dts-relay status" shows how far they are.');
  return Exit.DONE;
}

/** Pauses, resumes or cancels a backfill, or changes its rate. It needs only the state. */
function control(path: string, flags: BackfillFlags, limit: Partial<Job>): Promise<number> {
  return operate(path, flags, async ({ plan, home }) => {
    const sink = chooseSink(plan, flags).name;
    if (flags.cancel) tell(`Sink "${sink}" keeps what has been loaded, and does not get the rest.`);
    if (flags.cancel && !(await confirm(flags))) return Exit.DONE;
    const job = await changeJob(home, sink, (stored) => {
      if (!stored || hasEnded(stored)) return undefined;
      if (flags.cancel) return cancelled(stored, home.clock.now());
      return { ...stored, ...limit, isPaused: flags.pause ?? (flags.resume ? undefined : stored.isPaused) };
    });
    if (!job) throw configError(`Sink "${sink}" has no backfill under way.`, 'Ask for one with --tables.');
    tell('Done. A call that is running takes it up within seconds.');
    return Exit.DONE;
  });
}
