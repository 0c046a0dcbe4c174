import type { TypedCall } from '../../sql/expression/typed.js';
import { Fault } from '../fault.js';
import { BoundedRegex } from '../regex/bounded-regex.js';
import { TimeLimit } from '../regex/time-limit.js';
import { type Builder, strictFor } from '../values.js';
import { widthAt } from './strings.js';

const ANY_RUN = -1;
const ANY_ONE = -2;
/** A LIKE that could need more steps than this runs under a time limit. */
const MAX_LIKE_STEPS = 5_000_000;

/** Returns the pattern as code points and the two wildcards. */
function parseLike(pattern: string, escaper: string | undefined): number[] {
  const steps: number[] = [];
  const characters = pattern[Symbol.iterator]();
  for (const character of characters) {
    if (character === escaper) {
      const escaped = characters.next().value;
      if (escaped !== '%' && escaped !== '_' && escaped !== escaper) {
        throw new Fault("a LIKE pattern's escape character is not followed by %, _ or itself");
      }
      steps.push(escaped.charCodeAt(0));
    } else {
      steps.push(character === '%' ? ANY_RUN : character === '_' ? ANY_ONE : (character.codePointAt(0) as number));
    }
  }
  return steps;
}

/** This backtracks only to the last `%`, so the work is at most the product of the two lengths. */
function isLike(text: string, steps: readonly number[]): boolean {
  let [at, step, runStep, runEnd] = [0, 0, -1, 0];
  while (at < text.length) {
    if (steps[step] === ANY_RUN) {
      runStep = step++;
      runEnd = at;
    } else if (steps[step] === ANY_ONE || steps[step] === text.codePointAt(at)) {
      at += widthAt(text, at);
      step++;
    } else if (runStep >= 0) {
      runEnd += widthAt(text, runEnd);
      at = runEnd;
      step = runStep + 1;
    } else return false;
  }
  while (steps[step] === ANY_RUN) step++;
  return step === steps.length;
}

/** All tables share each compiled pattern and its time limit. Patterns are literals in the settings, so they are few. */
const regexes = new Map<string, BoundedRegex>();

function regexOf({ regex }: TypedCall): BoundedRegex {
  const { source = '', flags = 'u' } = regex ?? {};
  const key = `${flags}/${source}`;
  const compiled = regexes.get(key) ?? new BoundedRegex(source, flags);
  regexes.set(key, compiled);
  return compiled;
}

export const PATTERN_FUNCTIONS: Readonly<Record<string, Builder>> = {
  LIKE: strictFor(() => {
    const timeLimit = new TimeLimit();
    let last = { pattern: '', steps: [] as number[] };
    return (text: string, pattern: string, escaper?: string) => {
      if (pattern !== last.pattern) last = { pattern, steps: parseLike(pattern, escaper) };
      const { steps } = last;
      return text.length * steps.length <= MAX_LIKE_STEPS
        ? isLike(text, steps)
        : timeLimit.run(() => isLike(text, steps));
    };
  }),
  REGEXP: strictFor((call) => {
    const regex = regexOf(call);
    return (text: string) => regex.test(text);
  }),
  REGEXP_EXTRACT: strictFor((call) => {
    const regex = regexOf(call);
    return (text: string, _pattern: string, group = 0n) => regex.extract(text, Number(group)) ?? null;
  }),
  // As in Flink, the replacement is plain text: `$1` is not a group.
  REGEXP_REPLACE: strictFor((call) => {
    const regex = regexOf(call);
    return (text: string, _pattern: string, by: string) => regex.replaceAll(text, by);
  }),
};
