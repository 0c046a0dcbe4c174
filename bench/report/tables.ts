import type { FormatName } from '../../src/core/change.js';
import type { Findings, Target } from '../measures/measure.js';
import type { Usage } from './cost.js';
import { type Bound, isMet, type Spread } from './statistics.js';

export interface Results {
  /** The command, hardware and versions. */
  readonly setting: Record<string, string>;
  readonly findings: Partial<Record<FormatName, Record<string, Findings>>>;
}

const THREE_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

export const numberText = (value: number): string => THREE_DIGITS.format(value);

export function spreadText({ median, least, most }: Spread): string {
  const [middle, low, high] = [median, least, most].map(numberText);
  return low === high ? middle : `${middle} (${low}–${high})`;
}

/** Markdown, padded so that it reads in a terminal too. */
export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)));
  const line = (cells: readonly string[]) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}

const targetsIn = (findings: Record<string, Findings>): Target[] =>
  Object.values(findings).flatMap((one) => one.targets);

export function targetsJson({ findings }: Results): string {
  const targets = Object.entries(findings).flatMap(([format, own]) =>
    targetsIn(own).map(({ name, value, bound }) => ({ name: `${format}: ${name}`, measured: value.median, ...bound })),
  );
  return JSON.stringify({ targets });
}

export function targetsTable({ findings }: Results): string {
  const columns = Object.values(findings).map(targetsIn);
  const boundText = (bound: Bound) => ('atLeast' in bound ? `at least ${bound.atLeast}` : `at most ${bound.atMost}`);
  const cell = ({ value, bound }: Target) => spreadText(value) + (isMet(value.median, bound) ? '' : ' **missed**');
  const bounds = new Map(columns.flat().map(({ name, bound }) => [name, bound]));
  const rows = [...bounds].map(([name, bound]) => {
    const same = columns.map((own) => own.find((target) => target.name === name));
    return [name, boundText(bound), ...same.map((target) => (target ? cell(target) : ''))];
  });
  return table(['Measure', 'Target', ...Object.keys(findings)], rows);
}

export function figuresTable({ findings }: Results, measures: readonly string[]): string {
  const columns = Object.values(findings).map((own) =>
    Object.assign({}, ...measures.map((name) => own[name]?.figures)),
  );
  const rows = [...new Set(columns.flatMap(Object.keys))].map((name) => [
    name,
    ...columns.map((own) => (own[name] ? spreadText(own[name]) : '')),
  ]);
  return table(['Figure', ...Object.keys(findings)], rows);
}

export function settingTable({ setting }: Results): string {
  return table(['Setting', 'Value'], Object.entries(setting));
}

export function usageOf({ findings }: Results): Usage | undefined {
  return Object.values(findings)[0].cost?.usage;
}
