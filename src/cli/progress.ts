import type { SinkReport } from '../relay/operations/report.js';
import { count, duration } from './terminal.js';

const REDRAW_MS = 500;

/** Redraws one line of a terminal while a call works through a backlog. */
export class ProgressLine {
  private timer: NodeJS.Timeout | undefined;
  private isDrawn = false;

  constructor(private readonly terminal: Pick<NodeJS.WriteStream, 'write' | 'columns'>) {}

  readonly watch = (progress: () => readonly SinkReport[]): void => {
    let first: { at: number; behind: number } | undefined;
    this.timer = setInterval(() => {
      const sinks = progress();
      const behind = sinks.reduce((sum, sink) => sum + (sink.behind ?? 0), 0);
      const delivered = sinks.reduce((sum, sink) => sum + sink.delivered, 0);
      if (behind === 0) return this.draw('');
      first ??= { at: Date.now(), behind };
      const secondsEach = (Date.now() - first.at) / 1000 / (first.behind - behind);
      const left =
        secondsEach > 0 && Number.isFinite(secondsEach) ? `, about ${duration(behind * secondsEach)} left` : '';
      this.draw(`${count(delivered, 'change')} delivered, ${count(behind, 'offset')} behind${left}`);
    }, REDRAW_MS);
  };

  clear(): void {
    clearInterval(this.timer);
    this.draw('');
  }

  private draw(text: string): void {
    if (text || this.isDrawn) this.terminal.write(`\r\x1b[K${text.slice(0, (this.terminal.columns || 80) - 1)}\r`);
    this.isDrawn = text !== '';
  }
}
