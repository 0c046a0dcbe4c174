import type { Change } from '../../core/change.js';

/** Returns a change as the sink gets it, or nothing if the sink does not want it. What it throws halts the sink. */
export type Selector = (change: Change) => Change | undefined;
