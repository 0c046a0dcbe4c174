/** Makes random choices that are the same for the same seed. */
export class SeededRandom {
  private state: number;

  constructor(seed: number) {
    this.state = seed | 0;
  }

  /** Returns an integer that is at least 0 and less than `bound`. */
  below(bound: number): number {
    // The state is a counter, which the last step of MurmurHash3 scrambles.
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return Math.floor((((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32) * bound);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  /** Picks up to `count` different items. */
  pickSome<T>(items: readonly T[], count: number): T[] {
    return [...new Set(Array.from({ length: Math.min(count, items.length) }, () => this.pick(items)))];
  }
}
