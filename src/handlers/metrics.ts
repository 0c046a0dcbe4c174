import { faultKind, type Problem } from '../core/errors.js';
import type { Report } from '../runtime/call.js';

/** Returns one line in CloudWatch's embedded metric format. A figure that is unknown is left out, not set to zero. */
export function metricsLine(
  relay: string,
  problems: readonly Problem[],
  report: Report | undefined,
  now: number,
): string {
  const sinks = report?.partitions.flatMap((partition) => partition.sinks) ?? [];
  const all = (key: 'deadLetters' | 'failovers' | 'lagSeconds' | 'silenceSeconds' | 'headroomSeconds'): number[] =>
    sinks.flatMap((sink) => sink[key] ?? []);
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const halts = problems.filter(({ code }) => faultKind(code) === 'halt').length;
  const figures = Object.entries({
    Calls: 1,
    Changes: report?.delivered ?? 0,
    DeadLetters: sum(all('deadLetters')),
    Halts: halts,
    Failures: problems.length - halts,
    Failovers: sum(
      report?.partitions.map((partition) => Math.max(0, ...partition.sinks.map(({ failovers = 0 }) => failovers))) ??
        [],
    ),
    LagSeconds: Math.max(...all('lagSeconds')),
    SilenceSeconds: Math.max(...all('silenceSeconds')),
    HeadroomSeconds: Math.min(...all('headroomSeconds')),
  }).filter(([, value]) => Number.isFinite(value));

  const Metrics = figures.map(([Name]) => ({ Name, Unit: Name.endsWith('Seconds') ? 'Seconds' : 'Count' }));
  const _aws = { Timestamp: now, CloudWatchMetrics: [{ Namespace: 'DtsRelay', Dimensions: [['Relay']], Metrics }] };
  return `${JSON.stringify({ _aws, Relay: relay, ...Object.fromEntries(figures) })}\n`;
}
