import { describeProblem } from '../core/errors.js';
import type { BackfillReport } from '../relay/backfill/job-report.js';
import type { PartitionReport, Report, SinkReport } from '../relay/operations/report.js';
import { count, duration } from './terminal.js';

const STATUS_WORDS: Readonly<Record<SinkReport['status'], string>> = {
  'caught-up': 'caught up',
  bounded: 'stopped at a limit',
  silent: 'at the end of a silent log',
  paused: 'paused',
  waiting: 'waiting',
  failing: 'failing',
  halted: 'halted',
};

/** Returns a line for each partition and sink. */
export function progressLines({ partitions, backfills = [] }: Report): string[] {
  const lines = partitions.flatMap(({ partition, sinks }) =>
    sinks.map(({ sink, status, delivered, deadLetters, offset, behind, time }) => {
      const facts = [count(delivered, 'change'), STATUS_WORDS[status]];
      if (deadLetters) facts.push(count(deadLetters, 'dead letter'));
      if (offset !== undefined) facts.push(`next offset ${offset}`);
      if (behind) facts.push(`${behind.toLocaleString('en-US')} behind`);
      if (time) facts.push(`source time ${time}`);
      return `partition ${partition} → ${sink}: ${facts.join(', ')}`;
    }),
  );
  return [...lines, ...backfills.map(backfillLine)];
}

export function backfillLine({
  sink,
  status,
  table,
  tablesLeft,
  rows,
  removed,
  rowsLeft,
  secondsLeft,
}: BackfillReport): string {
  const done = `backfill → ${sink}: ${status}, ${count(rows, 'row')} read, ${removed} removed`;
  if (status === 'done' || table === undefined) return done;
  const time = secondsLeft === undefined ? '' : `, about ${duration(secondsLeft)}`;
  return `${done}; at ${table}, with about ${count(rowsLeft, 'row')} in ${count(tablesLeft, 'table')} left${time}`;
}

/** Returns what the user should know besides the progress, without duplicates. */
export function noticeLines({ partitions, unmatched, problems, warnings: general = [] }: Report): string[] {
  const waits = partitions.flatMap(({ sinks }) => sinks.flatMap(({ waiting }) => waiting ?? []));
  const warnings = partitions.flatMap(({ sinks }) =>
    sinks.flatMap(({ sink, warnings = [] }) => warnings.map((warning) => `Warning: Sink "${sink}": ${warning}`)),
  );
  return [
    ...partitions.flatMap(leaseLines),
    ...new Set(waits),
    ...new Set(warnings),
    ...general.map(({ sink, message }) => `Warning: Sink "${sink}": ${message}`),
    ...unmatched.map(({ sink, pattern }) => `The pattern "${pattern}" of sink "${sink}" has never matched.`),
    ...problems.map(describeProblem),
  ];
}

function leaseLines({ partition, lease, leaseUntil }: PartitionReport): string[] {
  if (lease === 'taken') return [`Partition ${partition}: the lease is taken by another call, until ${leaseUntil}.`];
  if (lease === 'lost') return [`Partition ${partition}: this call stalled, and the lease was taken by another.`];
  return [];
}
