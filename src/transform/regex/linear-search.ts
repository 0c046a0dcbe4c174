// A backtracking search that remembers the outcome of every branch at every position. It never tries a branch twice,
// so its time is proportional to the length of the text. It finds the same match and groups as the runtime's engine.
import { type Instruction, MATCH, type Program } from './program.js';

/** `groups[0]` is the whole match. */
export interface Match {
  readonly index: number;
  readonly groups: readonly (string | undefined)[];
}

const [UNKNOWN, FAILS, MATCHES] = [0, 1, 2];
/** The kinds of entry on the backtracking stack. Each entry is two numbers followed by its kind. */
const [TRY_OTHER, NOTE_FAILURE, RESTORE_SLOT] = [0, 1, 2];
const UNSET = -1;

/** All searches share this array, because allocating one takes longer than a short search. */
let outcomes = new Uint8Array(0);

/** A state is an instruction, a position, and whether the current repetition is still empty. */
export function stateCount({ instructions }: Program, text: string): number {
  return 2 * instructions.length * (text.length + 1);
}

/** Searches one text. Only the newest instance may be used, since they all share `outcomes`. */
export class LinearSearch {
  /** Holds the start and the end of each group. */
  private readonly slots: number[];

  constructor(
    private readonly program: Program,
    private readonly text: string,
  ) {
    const size = stateCount(program, text);
    if (outcomes.length < size) outcomes = new Uint8Array(size);
    else outcomes.fill(UNKNOWN, 0, size);
    this.slots = new Array(2 * program.groupCount);
  }

  /** Finds the first match that begins at `from` or later. */
  find(from: number): Match | undefined {
    const { program, text, slots } = this;
    slots.fill(UNSET);
    for (let index = this.nextStart(from); index <= text.length; index = this.nextStart(index + 1)) {
      if (!this.run(program.start, index, false)) continue;
      const groups = Array.from({ length: program.groupCount }, (_, group) =>
        slots[2 * group] === UNSET ? undefined : text.slice(slots[2 * group], slots[2 * group + 1]),
      );
      return { index, groups };
    }
    return undefined;
  }

  /** The runtime's engine skips the positions where no match can begin, which is much faster than trying each. */
  private nextStart(from: number): number {
    const { firstCharacter } = this.program;
    if (!firstCharacter) return from;
    firstCharacter.lastIndex = isInsidePair(this.text, from) ? from + 1 : from;
    return firstCharacter.exec(this.text)?.index ?? Infinity;
  }

  private run(start: number, from: number, isLookAround: boolean): boolean {
    const { text, slots } = this;
    const { instructions } = this.program;
    const stack: number[] = [];
    let current = start;
    let position = from;
    /** This is 1 while the innermost optional repetition has taken no character. */
    let isEmpty = 0;
    const stateOf = (step: number, at: number): number => 2 * instructions.length * at + step;

    for (;;) {
      const instruction = instructions[current] as Instruction;
      let passes = true;
      switch (instruction.op) {
        case 'character': {
          const codePoint = instruction.isBackward ? codePointBefore(text, position) : codePointAfter(text, position);
          passes = codePoint >= 0 && instruction.accepts(codePoint);
          position += (instruction.isBackward ? -1 : 1) * (codePoint > 0xffff ? 2 : 1);
          isEmpty = 0;
          break;
        }
        case 'anchor':
          instruction.sticky.lastIndex = position;
          passes = isInsidePair(text, position) ? instruction.sticky.source === '\\B' : instruction.sticky.test(text);
          break;
        case 'branch': {
          const step = 2 * current + isEmpty;
          const outcome = outcomes[stateOf(step, position)];
          if (outcome === MATCHES) {
            current = MATCH;
            continue;
          }
          passes = outcome === UNKNOWN;
          if (passes) stack.push(step, position, TRY_OTHER);
          break;
        }
        case 'save':
        case 'clear':
          stack.push(instruction.slot, slots[instruction.slot] as number, RESTORE_SLOT);
          slots[instruction.slot] = instruction.op === 'save' ? position : UNSET;
          break;
        case 'enter':
          isEmpty = 1;
          break;
        case 'leave':
          passes = isEmpty === 0;
          break;
        case 'lookAround':
          passes = this.run(instruction.body, position, true) !== instruction.isNegative;
          break;
        case 'match':
          // A look-around has no groups, so its stack holds only the branches that led to this match.
          for (let i = 0; isLookAround && i < stack.length; i += 3) {
            outcomes[stateOf(stack[i] as number, stack[i + 1] as number)] = MATCHES;
          }
          return true;
      }
      current = instruction.next;

      while (!passes) {
        if (stack.length === 0) return false;
        const kind = stack.pop();
        const at = stack.pop() as number;
        const stepOrSlot = stack.pop() as number;
        if (kind === RESTORE_SLOT) slots[stepOrSlot] = at;
        else if (kind === NOTE_FAILURE) outcomes[stateOf(stepOrSlot, at)] = FAILS;
        else {
          stack.push(stepOrSlot, at, NOTE_FAILURE);
          current = (instructions[stepOrSlot >> 1] as Instruction & { op: 'branch' }).other;
          position = at;
          isEmpty = stepOrSlot & 1;
          passes = true;
        }
      }
    }
  }
}

/** The runtime also tries to match between the two halves of a surrogate pair, where no character can match. */
function isInsidePair(text: string, position: number): boolean {
  return position > 0 && (text.codePointAt(position - 1) as number) > 0xffff;
}

/** Returns -1 if there is none. */
function codePointAfter(text: string, position: number): number {
  return position >= text.length || isInsidePair(text, position) ? -1 : (text.codePointAt(position) as number);
}

/** Returns -1 if there is none. */
function codePointBefore(text: string, position: number): number {
  if (position === 0 || isInsidePair(text, position)) return -1;
  return text.codePointAt(position - (isInsidePair(text, position - 1) ? 2 : 1)) as number;
}
