import { reasonOf } from '../../core/errors.js';
import { isActive } from '../backfill/jobs.js';
import type { Call } from '../call.js';
import { scoutOf } from './read-ahead.js';

/**
 * Runs a round of loading, and answers as it does. Loaded rows have the names that the source has now, so the masks of
 * each sink that loads must first have seen the log to its end. If they cannot, the round is left to a later call.
 */
export async function withMasksAhead(call: Call, round: () => Promise<boolean>): Promise<boolean> {
  const { routes, logger } = call.relay;
  for (const route of routes.filter(({ name }) => isActive(call.jobs.get(name)))) {
    const scout = scoutOf(call, route);
    try {
      if (scout && (call.isPastBound || !(await call.retrying(() => scout.studyAll())))) return false;
    } catch (error) {
      logger.warn(`The backfill of sink "${route.name}" waits, since its masks need the stream: ${reasonOf(error)}.`);
      return false;
    }
  }
  for (const { masks } of routes) if (masks) await call.retrying(() => masks.load());
  const goesOn = await round();
  // A mirror may now have a masked column that only loaded rows have shown.
  for (const { masks } of routes) if (masks) await call.retrying(() => masks.save());
  return goesOn;
}
