import { toRelayError } from '../../../core/errors.js';
import type { CheckSettings } from '../../relay.js';
import type { Round } from '../round.js';
import { Checker } from './checker.js';
import { checkDocument, NO_CHECKS } from './state.js';

/** Checks until the pause is over, and saves how far it came. A check that fails must not fail the call, so it warns. */
export async function checkRound(round: Round, settings: CheckSettings): Promise<void> {
  const { call, route, loads } = round;
  const key = checkDocument(call.relay, route.name);
  const stored = await call.retrying(() => key.read());
  const checker = new Checker(round, settings, stored?.document ?? NO_CHECKS);
  const isNewRound = loads.upkeepOf(route.name).checksAt === undefined;
  const began = isNewRound && { checkedAt: call.now };
  let checksAt: number | undefined;
  let warning: string | undefined;
  try {
    checksAt = await checker.run(isNewRound);
  } catch (error) {
    const { message, nextStep } = toRelayError(error);
    if (call.isOver) checksAt = call.now;
    else warning = `The standing check has stopped until its next round. ${message} ${nextStep}`;
  }
  // If another call has written meanwhile, its progress is as good as ours.
  await call.retrying(() => key.swap(stored?.version, checker.state), call.deadlines.lease);
  await loads.save(route.name, { upkeep: (upkeep) => ({ ...upkeep, ...began, checksAt, warning }) });
}
