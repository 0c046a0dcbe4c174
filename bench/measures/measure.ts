import type { FormatName } from '../../src/core/change.js';
import type { Usage } from '../report/cost.js';
import { type Bound, type Spread, spreadOf } from '../report/statistics.js';
import type { Contender } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';

export const FULL = {
  isFull: true,
  /** For Flink and the relay, from the broker to JSON. `bench/profile.ts` shows where the rates level off. */
  longWarmUps: 16,
  /** For passes that take seconds. */
  warmUps: 4,
  runs: 3,
  /** For passes that take less than a second, and so vary more. */
  shortRuns: 7,
  /** For the measures whose runs are longest. */
  fewerRuns: 2,
  /** The stream that most measures read. */
  changes: 100_000,
  /** For those that wait on a database or feed five sinks. */
  fewerChanges: 40_000,
  lingerSeconds: 3,
};

/** Without Flink, and too short for more than a rough figure. */
export const QUICK: typeof FULL = {
  isFull: false,
  longWarmUps: 1,
  warmUps: 1,
  runs: 1,
  shortRuns: 1,
  fewerRuns: 1,
  changes: 12_000,
  fewerChanges: 4000,
  lingerSeconds: 1,
};

export interface Bench {
  readonly rig: Rig;
  readonly format: FormatName;
  readonly effort: typeof FULL;
  /** Warmed up, once a measure has asked for it. */
  flink?: Contender;
}

export interface Target {
  readonly name: string;
  readonly value: Spread;
  readonly bound: Bound;
}

export interface Findings {
  /** Each by a name that gives its unit. */
  readonly figures: Record<string, Spread>;
  readonly targets: readonly Target[];
  readonly usage?: Usage;
}

/** One after another, since they would disturb each other. */
export async function repeat<T>(times: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await run());
  return results;
}

export function requireEqual(what: string, actual: number, expected: number): void {
  if (actual !== expected) throw new Error(`${what} is ${actual}, not ${expected}.`);
}

export function byContender(title: string, values: Record<string, readonly number[]>): Record<string, Spread> {
  return Object.fromEntries(Object.entries(values).map(([name, own]) => [`${title}: ${name}`, spreadOf(own)]));
}
