// Statements are written as in the manual: [x] is optional, {a|b} is a choice, and $name is a hole to be filled.
import type { SeededRandom } from '../../../src/sandbox/seeded-random.js';

/** How often it is chosen among its neighbours, and its text. */
export type Form = readonly [weight: number, text: string];

/** Each gives its text, or nothing if the table has no such thing. */
export type Holes = Record<string, () => string | undefined>;

export function weighted<Item>(dice: SeededRandom, items: readonly (readonly [number, Item])[]): Item {
  const total = items.reduce((sum, [weight]) => sum + weight, 0);
  let rest = (dice.below(2 ** 30) / 2 ** 30) * total;
  for (const [weight, item] of items) {
    rest -= weight;
    if (rest < 0) return item;
  }
  return items.at(-1)[1];
}

/** Gives these texts equal parts of one weight. */
export function sharing(weight: number, texts: readonly string[]): Form[] {
  return texts.map((text) => [weight / texts.length, text]);
}

/** A hole that appears twice gets the same text. The result is undefined if a hole cannot be filled. */
export function expand(dice: SeededRandom, form: string, holes: Holes = {}): string | undefined {
  const innermost = /\[([^[\]{}]*)\]|\{([^[\]{}]*)\}/;
  let text = form;
  while (innermost.test(text)) {
    text = text.replace(innermost, (_, optional, choices) => dice.pick(choices?.split('|') ?? [optional, '']));
  }
  const filled = new Map<string, string | undefined>();
  const result = text
    .replace(/ +(?= |,|$)/g, '')
    .trim()
    .replace(/\$(\w+)/g, (_, name) => {
      if (!holes[name]) throw new Error(`Nothing fills $${name} in ${form}`);
      if (!filled.has(name)) filled.set(name, holes[name]());
      return filled.get(name);
    });
  return [...filled.values()].includes(undefined) ? undefined : result;
}
