import type { Plan } from '../core/plan.js';
import type { Surroundings } from '../runtime/call.js';
import { invoke, type Outcome } from './invoke.js';

export interface ScfContext {
  readonly request_id?: string;
  readonly time_limit_in_ms: number;
  readonly memory_limit_in_mb?: number;
  getRemainingTimeInMillis?(): number;
}

/** Creates a handler for Tencent SCF. */
export function createScfHandler(
  plan: Plan,
  surroundings: Surroundings = {},
): (event: unknown, context: ScfContext) => Promise<Outcome> {
  return async (event, context) => {
    const remainingMs = Math.min(
      context.time_limit_in_ms,
      context.getRemainingTimeInMillis?.() ?? Number.POSITIVE_INFINITY,
    );
    return invoke(plan, surroundings, {
      event,
      remainingMs,
      requestId: context.request_id,
      memoryMib: context.memory_limit_in_mb,
    });
  };
}
