/** These settings of a sink hold patterns. */
type Setting = 'tables' | 'routes' | 'masks';

/** Remembers which of a sink's patterns have ever matched, since one that never does is most likely misspelt. */
export class MatchLog {
  /** Holds the patterns, by the ids under which the state keeps them. */
  private readonly expected = new Map<string, string>();
  private readonly seen = new Set<string>();

  get matched(): string[] {
    return [...this.expected.keys()].filter((id) => this.seen.has(id));
  }

  get unmatched(): string[] {
    return [...new Set([...this.expected].flatMap(([id, pattern]) => (this.seen.has(id) ? [] : [pattern])))];
  }

  unmatchedIn(setting: Setting): string[] {
    return this.unmatched.filter(
      (text) => this.expected.has(idOf(setting, text)) && !this.seen.has(idOf(setting, text)),
    );
  }

  expect(setting: Setting, patterns: readonly { readonly text: string }[]): void {
    for (const { text } of patterns) this.expected.set(idOf(setting, text), text);
  }

  note(setting: Setting, patterns: readonly { readonly text: string }[]): void {
    for (const { text } of patterns) this.seen.add(idOf(setting, text));
  }

  /** Restores what `matched` returned in an earlier call. */
  restore(ids: readonly string[]): void {
    for (const id of ids) this.seen.add(id);
  }
}

function idOf(setting: Setting, pattern: string): string {
  return setting === 'tables' ? pattern : `${setting}:${pattern}`;
}
