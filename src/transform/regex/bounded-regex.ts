import { safeLength } from './cost.js';
import { LinearSearch, stateCount } from './linear-search.js';
import { compileProgram, type Program } from './program.js';
import { TimeLimit } from './time-limit.js';
import { parseRegex } from './tree.js';

/** The linear search needs one byte for each state. */
const MAX_STATES = 8_000_000;

/**
 * A user's regular expression, which cannot block the process. Each text is searched in the first way that applies:
 *
 * 1. by the runtime's engine, if the text is too short to make this pattern slow;
 * 2. by `LinearSearch`, if it supports the pattern and the text is not too long for it;
 * 3. by the runtime's engine under a time limit, which throws a `Fault` when it is reached.
 */
export class BoundedRegex {
  private readonly first: RegExp;
  private readonly every: RegExp;
  private readonly safeLength: number;
  private readonly program: Program | undefined;
  private readonly timeLimit = new TimeLimit();

  constructor(source: string, flags: string) {
    const tree = parseRegex(source);
    this.first = new RegExp(source, flags);
    this.every = new RegExp(source, `${flags}g`);
    this.safeLength = safeLength(tree);
    this.program = compileProgram(tree, flags);
  }

  test(text: string): boolean {
    return this.search(
      text,
      () => this.first.test(text),
      (search) => search.find(0) !== undefined,
    );
  }

  /** Returns a group of the first match. Group 0 is the whole match. */
  extract(text: string, group: number): string | undefined {
    return this.search(
      text,
      () => this.first.exec(text)?.[group],
      (search) => search.find(0)?.groups[group],
    );
  }

  /** The replacement is plain text, so `$1` in it is not a group. */
  replaceAll(text: string, replacement: string): string {
    return this.search(
      text,
      () => text.replace(this.every, () => replacement),
      (search) => replaceMatches(search, text, replacement),
    );
  }

  private search<T>(text: string, native: () => T, linear: (search: LinearSearch) => T): T {
    if (text.length <= this.safeLength) return native();
    const { program } = this;
    if (program && stateCount(program, text) <= MAX_STATES) return linear(new LinearSearch(program, text));
    return this.timeLimit.run(native);
  }
}

export function replaceMatches(search: LinearSearch, text: string, replacement: string): string {
  let result = '';
  let end = 0;
  for (let match = search.find(0); match; ) {
    result += text.slice(end, match.index) + replacement;
    end = match.index + (match.groups[0] as string).length;
    // After an empty match, the search moves on by one code point.
    const step = end > match.index ? 0 : (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
    match = search.find(end + step);
  }
  return result + text.slice(end);
}
