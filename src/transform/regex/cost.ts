// Works out, from the pattern alone, the most that a backtracking search can cost.
import type { RegexNode } from './tree.js';

/** The runtime's own engine takes less than a millisecond for this many steps. */
const MAX_STEPS = 250_000;

interface Cost {
  /** The node can match in this many ways at one position. The rest of the pattern is tried once for each way. */
  readonly ways: number;
  /** Trying all those ways takes this many steps. */
  readonly steps: number;
}

/** Returns a length up to which no text can make the search slow, or -1 if even the empty text can. */
export function safeLength(tree: RegexNode): number {
  const isAnchored = startsWithAnchor(tree);
  let safe = -1;
  for (let length = 0; length <= MAX_STEPS; length += 1 + (length >> 3)) {
    const steps = (isAnchored ? 1 : length + 1) * costOf(tree, length).steps;
    if (Number.isNaN(steps) || steps > MAX_STEPS) break;
    safe = length;
  }
  return safe;
}

function startsWithAnchor(node: RegexNode): boolean {
  if (node.kind === 'choice') return node.items.every(startsWithAnchor);
  if (node.kind === 'sequence') return node.items.slice(0, 1).some(startsWithAnchor);
  return node.kind === 'anchor' && node.source === '^';
}

function costOf(node: RegexNode, length: number): Cost {
  switch (node.kind) {
    case 'character':
    case 'anchor':
      return { ways: 1, steps: 1 };
    case 'backReference':
      return { ways: 1, steps: length + 1 };
    case 'group':
      return costOf(node.body, length);
    case 'lookAround':
      return { ways: 1, steps: costOf(node.body, length).steps };
    case 'sequence':
      return node.items
        .map((item) => costOf(item, length))
        .reduce((a, b) => ({ ways: a.ways * b.ways, steps: a.steps + a.ways * b.steps }), { ways: 1, steps: 1 });
    case 'choice':
      return node.items
        .map((item) => costOf(item, length))
        .reduce((a, b) => ({ ways: a.ways + b.ways, steps: a.steps + b.steps }));
    case 'repeat': {
      const { ways, steps } = costOf(node.body, length);
      // Each repetition beyond the minimum must take at least one character.
      const most = Math.min(node.max, node.min + length);
      const waysFrom = (least: number): number =>
        ways === 1 ? most - least + 1 : (ways ** (most + 1) - ways ** least) / (ways - 1);
      return { ways: waysFrom(node.min), steps: waysFrom(0) * steps };
    }
  }
}
