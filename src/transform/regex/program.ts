// Compiles a regular expression into the instructions that `LinearSearch` runs.
import { groupsOf, nodesOf, type RegexNode } from './tree.js';

/** `next` and `other` are the indexes of instructions. */
export type Instruction =
  | {
      readonly op: 'character';
      readonly source: string;
      readonly accepts: (codePoint: number) => boolean;
      readonly isBackward: boolean;
      readonly next: number;
    }
  | { readonly op: 'anchor'; readonly sticky: RegExp; readonly next: number }
  /** Tries `next`, and `other` if that fails. */
  | { readonly op: 'branch'; readonly next: number; readonly other: number }
  /** Sets or clears the start or the end of a group. */
  | { readonly op: 'save' | 'clear'; readonly slot: number; readonly next: number }
  /** These two enclose an optional repetition, which JavaScript rejects if it takes no character. */
  | { readonly op: 'enter' | 'leave'; readonly next: number }
  | { readonly op: 'lookAround'; readonly body: number; readonly isNegative: boolean; readonly next: number }
  | { readonly op: 'match' };

export interface Program {
  readonly instructions: readonly Instruction[];
  readonly start: number;
  /** Includes group 0, which is the whole match. */
  readonly groupCount: number;
  /** Finds the next character with which a match can begin. It is undefined if a match can be empty. */
  readonly firstCharacter: RegExp | undefined;
}

/** A counted repetition is written out in full, so a short pattern can have a long program. */
const MAX_NODES = 20_000;
/** The index of the only `match` instruction. */
export const MATCH = 0;

/** Returns undefined for a pattern that cannot be searched in linear time. */
export function compileProgram(tree: RegexNode, flags: string): Program | undefined {
  const dependsOnGroups = (node: RegexNode): boolean =>
    node.kind === 'backReference' || (node.kind === 'lookAround' && groupsOf(node).length > 0);
  if (nodesOf(tree).some(dependsOnGroups) || expandedSize(tree) > MAX_NODES) return undefined;

  const instructions: Instruction[] = [{ op: 'match' }];
  const add = (instruction: Instruction): number => instructions.push(instruction) - 1;
  const tests = new Map<string, (codePoint: number) => boolean>();

  /** Adds instructions that match `node` and then go to `next`. Returns the index of the first. */
  function emit(node: RegexNode, next: number, isBackward: boolean): number {
    switch (node.kind) {
      case 'character': {
        const accepts = tests.get(node.source) ?? characterTest(node.source, flags);
        tests.set(node.source, accepts);
        return add({ op: 'character', source: node.source, accepts, isBackward, next });
      }
      case 'anchor':
        return add({ op: 'anchor', sticky: new RegExp(node.source, `${flags}y`), next });
      case 'sequence':
        return (isBackward ? node.items : node.items.toReversed()).reduce(
          (rest, item) => emit(item, rest, isBackward),
          next,
        );
      case 'choice':
        return node.items
          .map((item) => emit(item, next, isBackward))
          .reduceRight((other, first) => add({ op: 'branch', next: first, other }));
      case 'group': {
        const end = add({ op: 'save', slot: 2 * node.index + 1, next });
        return add({ op: 'save', slot: 2 * node.index, next: emit(node.body, end, isBackward) });
      }
      case 'lookAround':
        return add({
          op: 'lookAround',
          body: emit(node.body, MATCH, node.isBehind),
          isNegative: node.isNegative,
          next,
        });
      case 'repeat':
        return emitRepeat(node, next, isBackward);
      case 'backReference':
        throw new Error('a back-reference has no instruction');
    }
  }

  function emitRepeat(
    { min, max, isLazy, body }: RegexNode & { kind: 'repeat' },
    exit: number,
    isBackward: boolean,
  ): number {
    const groups = groupsOf(body);
    // Each repetition forgets what the previous one captured.
    const once = (then: number): number =>
      groups.reduce((next, group) => add({ op: 'clear', slot: 2 * group, next }), emit(body, then, isBackward));
    const optional = (then: number): Instruction => {
      const enter = add({ op: 'enter', next: once(add({ op: 'leave', next: then })) });
      return isLazy ? { op: 'branch', next: exit, other: enter } : { op: 'branch', next: enter, other: exit };
    };
    let first = exit;
    if (max === Infinity) {
      // The loop jumps back to its own first instruction, so that index is reserved first.
      first = add({ op: 'match' });
      instructions[first] = optional(first);
    } else for (let count = min; count < max; count++) first = add(optional(first));
    for (let count = 0; count < min; count++) first = once(first);
    return first;
  }

  const start = emit({ kind: 'group', index: 0, body: tree }, MATCH, false);
  const firstCharacter = firstCharacterOf(instructions, start, flags);
  return { instructions, start, groupCount: groupsOf(tree).length + 1, firstCharacter };
}

function firstCharacterOf(instructions: readonly Instruction[], start: number, flags: string): RegExp | undefined {
  const sources = new Set<string>();
  const reached = new Set([start]);
  for (const index of reached) {
    const instruction = instructions[index] as Instruction;
    if (instruction.op === 'match') return undefined;
    if (instruction.op === 'character') sources.add(instruction.source);
    else reached.add(instruction.next);
    if (instruction.op === 'branch') reached.add(instruction.other);
  }
  return new RegExp([...sources].join('|'), `${flags}g`);
}

function expandedSize(node: RegexNode): number {
  if ('items' in node) return node.items.reduce((sum, item) => sum + expandedSize(item), 1);
  if (!('body' in node)) return 1;
  const copies = node.kind !== 'repeat' ? 1 : node.max === Infinity ? node.min + 1 : node.max;
  return 1 + Math.max(copies, 1) * expandedSize(node.body);
}

/** The runtime decides what a class or an escape matches, so both engines agree about letter case and Unicode. */
function characterTest(source: string, flags: string): (codePoint: number) => boolean {
  const regex = new RegExp(source, flags);
  const ascii = Array.from({ length: 128 }, (_, code) => regex.test(String.fromCharCode(code)));
  return (codePoint) => ascii[codePoint] ?? regex.test(String.fromCodePoint(codePoint));
}
