import type { Logger } from '../core/log.js';
import type { BackfillReport } from '../relay/backfill/job-report.js';
import type { SinkReport } from '../relay/operations/report.js';
import type { RunOptions } from '../relay/run-call.js';
import { backfillLine } from './report-text.js';
import { count, duration, printable } from './terminal.js';

type Watch = NonNullable<RunOptions['watch']>;

const REDRAW_MS = 500;
const LOG_MS = 10_000;
const BAR_CELLS = 20;

/** Redraws one line of a terminal while a call loads tables or works through a backlog. */
export class ProgressLine {
  private timer: NodeJS.Timeout | undefined;
  private isDrawn = false;
  private firstBacklog: { readonly at: number; readonly behind: number } | undefined;

  constructor(private readonly terminal: Pick<NodeJS.WriteStream, 'write' | 'columns'>) {}

  readonly watch: Watch = (sinks, backfills) => {
    this.firstBacklog = undefined;
    this.timer = setInterval(() => {
      const [backlog, loads] = [this.backlogText(sinks()), backfills().filter(isLoading)];
      // A load begins only once the stream has caught up.
      const awaitsStream = backlog !== '' && loads.every(({ rows }) => rows === 0);
      this.draw(loads.length === 0 || awaitsStream ? backlog : loadText(loads, this.columns));
    }, REDRAW_MS);
  };

  /** Returns a logger that first erases the line, whose end would otherwise stay behind a shorter message. */
  above(logger: Logger): Logger {
    const log = (level: keyof Logger, message: string): void => {
      this.draw('');
      logger[level](message);
    };
    return { info: (message) => log('info', message), warn: (message) => log('warn', message) };
  }

  clear(): void {
    clearInterval(this.timer);
    this.draw('');
  }

  /** The last column stays free, because some terminals wrap as soon as it is written. */
  private get columns(): number {
    return (this.terminal.columns || 80) - 1;
  }

  private backlogText(sinks: readonly SinkReport[]): string {
    const behind = sum(sinks.map((sink) => sink.behind ?? 0));
    if (behind === 0) return '';
    this.firstBacklog ??= { at: Date.now(), behind };
    const secondsEach = (Date.now() - this.firstBacklog.at) / 1000 / (this.firstBacklog.behind - behind);
    const left =
      secondsEach > 0 && Number.isFinite(secondsEach) ? `, about ${duration(behind * secondsEach)} left` : '';
    const delivered = sum(sinks.map((sink) => sink.delivered));
    return `${count(delivered, 'change')} delivered, ${count(behind, 'offset')} behind${left}`;
  }

  private draw(text: string): void {
    if (text || this.isDrawn) this.terminal.write(`\r\x1b[K${fitted(text, this.columns)}\r`);
    this.isDrawn = text !== '';
  }
}

/** Prints a plain line for each load now and then, where there is no terminal to redraw. */
export class ProgressLog {
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly print: (line: string) => void) {}

  readonly watch: Watch = (_sinks, backfills) => {
    this.timer = setInterval(() => {
      for (const load of backfills().filter(isLoading)) this.print(backfillLine(load));
    }, LOG_MS);
  };

  clear(): void {
    clearInterval(this.timer);
  }
}

function isLoading({ status }: BackfillReport): boolean {
  return status === 'loading';
}

/** The loads of several sinks share one bar. The table comes last, so that a narrow terminal cuts no figure. */
function loadText(loads: readonly BackfillReport[], columns: number): string {
  const rows = sum(loads.map((load) => load.rows));
  const rowsLeft = sum(loads.map((load) => load.rowsLeft));
  const others = sum(loads.map((load) => load.tablesLeft)) - 1;
  const tables = `${printable(loads[0]?.table ?? '')}${others > 0 ? `, then ${count(others, 'more table')}` : ''}`;
  // The source's estimate was too low, or there was none, so the share is unknown.
  if (rowsLeft === 0) return `${count(rows, 'row')} so far: ${tables}`;

  const percent = Math.floor((100 * rows) / (rows + rowsLeft));
  const cells = Math.min(BAR_CELLS, Math.ceil(columns / 4));
  const bar = '#'.repeat(Math.floor((percent * cells) / 100)).padEnd(cells, '-');
  const times = loads.flatMap(({ secondsLeft }) => secondsLeft ?? []);
  const left = times.length > 0 ? `, about ${duration(Math.max(...times))} left` : '';
  return `[${bar}] ${percent}%  ${count(rows, 'row')}${left}: ${tables}`;
}

/** A line that wraps cannot be redrawn. Chinese characters take two columns, so all from their range on count as two. */
function fitted(text: string, columns: number): string {
  let width = 0;
  const fits = (character: string): boolean => {
    width += character < '\u1100' ? 1 : 2;
    return width <= columns;
  };
  return [...text].filter(fits).join('');
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
