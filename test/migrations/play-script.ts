import { describeOutcome, isFault, type Outcome } from './outcome.js';
import { Player, type PlayOptions } from './player.js';
import { labelOf, type Mirror } from './relay.js';
import type { Script } from './script.js';
import type { Servers } from './servers.js';

export interface Variant extends Pick<PlayOptions, 'asTyped' | 'withoutTags' | 'division'> {
  readonly name: string;
  /** Otherwise the relay is called only where the script says so, and at its end. */
  readonly callsAtEachStep?: boolean;
}

/** Any two of the three choices meet in all four ways. */
export const VARIANTS: readonly Variant[] = [
  { name: 'binlog', callsAtEachStep: true },
  { name: 'binlog-no-tags', withoutTags: true, division: { rows: 'key', ddl: 'all', boundaries: 'all' } },
  { name: 'typed', asTyped: true, division: { ddl: 'all', boundaries: 'rows' } },
  { name: 'typed-no-tags', asTyped: true, withoutTags: true, callsAtEachStep: true, division: { rows: 'key' } },
];

export interface Played {
  readonly mirrors: readonly Mirror[];
  /** The statement that the source refused, and why. The script ended there, and was not judged. */
  readonly refusal?: string;
}

export async function playScript(
  servers: Servers,
  { steps }: Script,
  options: PlayOptions & Partial<Variant>,
): Promise<Played> {
  const foldsTableNames = steps.some(({ directive }) => directive === 'folds');
  const player = await Player.start(servers, { ...options, foldsTableNames });
  try {
    for (const step of steps) {
      const refusal = await player.play(step);
      if (refusal && step.directive !== 'try') return { mirrors: [], refusal: `${step.text}: ${refusal}` };
      if (options.callsAtEachStep) await player.play({ directive: 'call', text: '' });
    }
    await player.play({ directive: 'check', text: '' });
    return { mirrors: player.mirrors };
  } finally {
    await player.stop();
  }
}

/** Describes each mirror that did not end as the script says. */
export function surprises({ expectation }: Script, mirrors: readonly Mirror[]): string[] {
  return mirrors.filter(({ outcome }) => !meets(outcome, expectation)).map(describeMirror);
}

function meets(outcome: Outcome, expectation: Script['expectation']): boolean {
  if (expectation === 'follow') return outcome.result === 'followed';
  return !isFault(outcome) && (expectation !== 'stop' || outcome.result === 'halted');
}

export function describeMirror(mirror: Mirror): string {
  return `${labelOf(mirror)}: ${describeOutcome(mirror.outcome)}`;
}
