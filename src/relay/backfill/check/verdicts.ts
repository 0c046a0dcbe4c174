// Decides what follows from a finding: nothing, a repair, or a word to the operator.
import { grouped } from '../../../core/limits.js';
import type { CheckResult, TableLoads } from '../../../core/mirror.js';
import { Comparison } from '../comparison.js';
import { MAX_KEY_CHARACTERS, openJob, type Task } from '../jobs.js';
import type { Round } from '../round.js';
import { namedKey } from '../tables.js';
import { MAX_SUSPECTS } from './scanner.js';
import type { Finding } from './state.js';

/** Changing more than this share of a table, and more than `MAX_SUSPECTS` rows, is left to the operator. */
const LARGE_SHARE = 0.1;

/** Looks at the finding again, and acts on it. Answers whether the table's rows have turned out to be equal. */
export async function judge(round: Round, finding: Finding, repairs: boolean): Promise<boolean> {
  const { route, backfill, signal, call, loads } = round;
  const mirror = route.sink.tableLoads as TableLoads;
  const { table, rows, wrong, suspects } = finding;
  const note = (reason: string, action: CheckResult['action']): Promise<void> =>
    mirror.noteCheck(table, { reason, action }, signal);
  const source = await backfill.source.describe(table, signal);
  const difference = source && (await mirror.differenceFrom(round.loaded(source), signal));
  if (!source || difference || finding.isOfDefinition) {
    if (!finding.isOfDefinition) return false;
    if (!source) await note('the source no longer has it, or the user of backfill.url may not read it', 'report');
    if (difference) await note(`a check found that ${difference}`, repairs && !source?.unusable ? 'reload' : 'report');
    return false;
  }

  const comparison = new Comparison(route, backfill, source, round.origin);
  const again = await comparison.recheck(
    suspects.map(({ key }) => key),
    signal,
  );
  const confirmed = comparison.unchanged(suspects, again);
  if (confirmed.length === 0) return wrong === suspects.length;
  const count = Math.round((wrong * confirmed.length) / suspects.length);
  const found = `a check found ${wrong > suspects.length ? 'about ' : ''}${grouped(count)} ${count === 1 ? 'row' : 'rows'} of it wrong`;
  const keys = confirmed.map(({ key }) => namedKey(source, key));

  if (!repairs) await note(`${found}. With backfill.check set, it would have repaired that`, 'report');
  else if (count > MAX_SUSPECTS && count > LARGE_SHARE * rows)
    await note(`${found}, which is too many to change unasked`, 'wait');
  else if (wrong > suspects.length || JSON.stringify(keys).length > MAX_KEY_CHARACTERS) await note(found, 'reload');
  else {
    await mirror.noteCheck(table, undefined, signal);
    const task: Task = { ...table, id: call.newToken(), cause: found, keys, estimate: 0, rows: 0 };
    await loads.save(route.name, {
      job(stored) {
        const job = openJob(stored, call.now);
        return { ...job, tasks: [...job.tasks, task] };
      },
    });
  }
  return false;
}
