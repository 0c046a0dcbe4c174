import type { Report } from '../relay/operations/report.js';
import type { Relay } from '../relay/relay.js';
import { callRepeatedly, type LoopOptions } from '../runtime/call-loop.js';
import { noticeLines } from './report-text.js';
import { tell } from './terminal.js';

/**
 * Runs the daemon loop until a report `isLast` or `stop` aborts, and returns the last report. It prints `linesOf` for
 * each call, and prints a notice only when it is new.
 */
export async function callInLoop(
  relay: Relay,
  options: LoopOptions,
  isLast: (report: Report) => boolean,
  linesOf: (report: Report) => string[],
  noticesOf = noticeLines,
): Promise<Report> {
  let known: string[] = [];
  let last: Report | undefined;
  for await (const { report, hasFailedToStart } of callRepeatedly(relay, options)) {
    const notices = noticesOf(report);
    for (const line of [...linesOf(report), ...notices.filter((notice) => !known.includes(notice))]) tell(line);
    known = notices;
    last = report;
    if (isLast(report) || hasFailedToStart) break;
  }
  return last as Report;
}
