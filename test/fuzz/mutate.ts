import { SeededRandom } from '../../src/sandbox/seeded-random.js';

/** Ends of ranges, and lengths that claim too much: as fixed-width numbers and as varints. */
const EDGE_BYTES =
  '00 01 02 7f 80 ff 8001 ffff 7fffffff ffffffff ffffff7f feffffff0f ffffffff0f faffffff 80808080808080808001'
    .split(' ')
    .map((digits) => Buffer.from(digits, 'hex'));
const EDGE_NUMBERS = [
  0,
  1,
  -1,
  2,
  12,
  13,
  24,
  31,
  32,
  59,
  60,
  61,
  255,
  9999,
  10_000,
  999_999,
  1e6,
  1e9,
  2 ** 31 - 1,
  -(2 ** 31),
];

/** Mostly one, so that many inputs get past the first check. */
function editCount(dice: SeededRandom): number {
  return dice.oneIn(3) ? 2 + dice.below(3) : 1;
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  const items: T[] = [];
  for (let index = 0; index < count; index++) items.push(make(index));
  return items;
}

/** Sound inputs, built on first use and the same under every seed. */
export function pool<T>(size: number, make: (dice: SeededRandom) => T): (dice: SeededRandom) => T {
  const items: T[] = [];
  return (dice) => {
    const index = dice.below(size);
    items[index] ??= make(new SeededRandom(Math.imul(index + 1, 0x2545f491)));
    return items[index];
  };
}

export function mutateBytes(dice: SeededRandom, sound: Buffer): Buffer {
  let bytes = Buffer.from(sound);
  for (let edits = editCount(dice); edits > 0; edits--) {
    const at = dice.below(bytes.length);
    const from = dice.below(sound.length);
    const splice = (cut, patch) => Buffer.concat([bytes.subarray(0, at), patch, bytes.subarray(at + cut)]);
    const kind = dice.below(16);
    if (kind < 4) bytes[at] ^= 1 << dice.below(8);
    else if (kind < 7) bytes[at] += dice.below(9) - 4;
    else if (kind < 9) bytes[at] = dice.below(256);
    else if (kind < 11) dice.pick(EDGE_BYTES).copy(bytes, at);
    else if (kind < 12) sound.copy(bytes, at, from, from + 1 + dice.below(16));
    else if (kind < 13) bytes = splice(1, dice.pick(EDGE_BYTES));
    else if (kind < 14) bytes = splice(0, sound.subarray(from, from + 1 + dice.below(40)));
    else if (kind < 15) bytes = splice(1 + dice.below(8), Buffer.alloc(0));
    else bytes = bytes.subarray(0, at);
  }
  return bytes;
}

const EDGE_CHARACTERS = [...'\0\t\n\r \'"`\\,;.:-+*/#$%&!|<>=?@()[]{}09eé中😀\u00a0\u3000\ufeff\u2028'];
const EDGE_WORDS = ['__proto__', 'constructor', 'toString', '-1', '0', '2147483648', '1e999', '9'.repeat(40), '${X}'];

/** Edits whole tokens more often than characters. `words` are the language's own. */
export function mutateText(dice: SeededRandom, sound: string, words: readonly string[] = EDGE_WORDS): string {
  const tokens = sound.match(/\w+|\s+|./gsu) ?? [''];
  for (let edits = editCount(dice); edits > 0; edits--) {
    const at = dice.below(tokens.length);
    const from = dice.below(tokens.length);
    const kind = dice.below(16);
    if (kind < 3) tokens[at] = dice.pick(words);
    else if (kind < 5) tokens.splice(at, 0, ` ${dice.pick(words)} `);
    else if (kind < 7) tokens[at] = dice.pick(EDGE_WORDS);
    else if (kind < 9) tokens.splice(at, dice.below(2), dice.pick(EDGE_CHARACTERS));
    else if (kind < 11) tokens.splice(at, 1 + dice.below(3));
    else if (kind < 13) tokens[at] = tokens[from];
    else if (kind < 15) tokens.splice(at, 0, ...tokens.slice(from, from + 1 + dice.below(12)));
    else if (dice.oneIn(2)) tokens.length = at;
    // Long runs reach the limits on depth, and show up work that grows with the square.
    else
      tokens.splice(
        at,
        0,
        tokens
          .slice(at, at + 1 + dice.below(4))
          .join('')
          .repeat(2 ** dice.below(dice.oneIn(8) ? 14 : 6)),
      );
  }
  return tokens.join('');
}

/** Changes a message before it is encoded, so that its lengths stay right and its values go wrong. */
export function mutateTree<T>(dice: SeededRandom, root: T, isFixed = (_key: string) => false): T {
  const copy = (node) => {
    if (typeof node !== 'object' || node === null || Buffer.isBuffer(node)) return node;
    const parent = Array.isArray(node) ? [] : {};
    for (const key in node) {
      parent[key] = copy(node[key]);
      const isLeaf = typeof node[key] !== 'object' || Buffer.isBuffer(node[key]) || Array.isArray(node[key]);
      if (isLeaf && !isFixed(key)) places.push([parent, key]);
    }
    return parent;
  };
  const places = [];
  const tree = copy(root);
  for (let edits = editCount(dice); edits > 0; edits--) {
    const [parent, key] = dice.pick(places);
    if (parent[key] !== undefined) parent[key] = mutateLeaf(dice, parent[key]);
  }
  return tree;
}

function mutateLeaf(dice: SeededRandom, leaf) {
  if (typeof leaf === 'number') return dice.oneIn(2) ? dice.pick(EDGE_NUMBERS) : (leaf + dice.below(5) - 2) | 0;
  if (typeof leaf === 'string') return mutateText(dice, leaf).slice(0, 3000);
  if (typeof leaf === 'boolean') return !leaf;
  if (Buffer.isBuffer(leaf))
    return dice.oneIn(2) ? mutateBytes(dice, leaf) : Buffer.from(mutateLeaf(dice, String(leaf)));
  if (leaf.length === 0) return leaf;
  return leaf.toSpliced(dice.below(leaf.length), dice.below(2), ...(dice.oneIn(3) ? [] : [dice.pick(leaf)]));
}
