import { completeCommands } from '../../core/commands.js';
import type { Problem } from '../../core/errors.js';
import type { BackfillReport } from '../backfill/jobs.js';
import type { Lane } from '../lane.js';
import { type Health, healthOf } from './health.js';

export interface SinkReport extends Health {
  readonly sink: string;
  readonly delivered: number;
  readonly deadLetters?: number;
  /** How often its place had to be found in a new cluster. */
  readonly failovers?: number;
}

export interface PartitionReport {
  readonly partition: number;
  /** `taken`: another call has it. `lost`: this call stalled, and another took over. `none`: it was not reached. */
  readonly lease: 'held' | 'taken' | 'lost' | 'none';
  readonly leaseUntil?: string;
  readonly sinks: readonly SinkReport[];
  readonly problem?: Problem;
}

export interface Report {
  readonly relay: string;
  readonly durationMs: number;
  /** Summed over sinks and partitions. */
  readonly delivered: number;
  readonly partitions: readonly PartitionReport[];
  readonly backfills?: readonly BackfillReport[];
  /** Table patterns that no change has ever matched: often a misspelling. */
  readonly unmatched: readonly { readonly sink: string; readonly pattern: string }[];
  /** Each distinct problem of the call. With any, the call has failed. */
  readonly problems: readonly Problem[];
}

export function reportLane({ track, isCaughtUp }: Lane): SinkReport {
  const { route, delivered, deadLetters, failovers, problem, waiting, state, isPaused, lease, call } = track;
  const health = healthOf(
    { ...state, isCaughtUp, waiting, problem, refusal: undefined },
    isPaused,
    lease.log,
    call.now,
  );
  return {
    sink: route.name,
    delivered,
    deadLetters: deadLetters || undefined,
    failovers: failovers || undefined,
    ...health,
  };
}

/** The later report, with the counts of both. */
export function addedUp(earlier: PartitionReport, later: PartitionReport): PartitionReport {
  if (later.sinks.length === 0) return { ...later, sinks: earlier.sinks };
  const sinks = later.sinks.map((sink, i) => {
    const sum = (count: 'delivered' | 'deadLetters' | 'failovers'): number =>
      (sink[count] ?? 0) + (earlier.sinks[i]?.[count] ?? 0);
    return {
      ...sink,
      delivered: sum('delivered'),
      deadLetters: sum('deadLetters') || undefined,
      failovers: sum('failovers') || undefined,
    };
  });
  return { ...later, sinks };
}

/** Completes a suggested command, so that it runs as printed and moves no cursor but those that have the problem. */
export function aimedAt(problem: Problem, file: string, sinks: readonly string[]): Problem {
  return { ...problem, nextStep: completeCommands(problem.nextStep, file, sinks) };
}

/** One for each distinct message, aimed at all the sinks that share it. */
export function problemsOf(partitions: readonly PartitionReport[], file: string): Problem[] {
  const sinks = partitions.flatMap((partition) => partition.sinks);
  const all = [...partitions, ...sinks].flatMap(({ problem }) => problem ?? []);
  return [...new Map(all.map((problem) => [problem.message, problem])).values()].map((problem) => {
    const sharing = sinks.filter((sink) => sink.problem?.message === problem.message);
    return aimedAt(problem, file, [...new Set(sharing.map(({ sink }) => sink))]);
  });
}

export function withAimedProblems(partition: PartitionReport, file: string): PartitionReport {
  const aim = (sink: SinkReport): SinkReport => ({
    ...sink,
    warnings: sink.warnings?.map((warning) => completeCommands(warning, file, [sink.sink])),
    problem: sink.problem && aimedAt(sink.problem, file, [sink.sink]),
  });
  return { ...partition, sinks: partition.sinks.map(aim) };
}
