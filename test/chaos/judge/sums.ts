const MOST_EXAMPLES = 3;

/** Judges the sums of all balances that readers of the mirrors saw. Each must be 0. */
export class Sums {
  /** `states`: the sums whose balances differed from those that the same mirror showed before. */
  counts = { sums: 0, states: 0, wrongSums: 0 };
  examples = [];
  #lastByMirror = new Map();

  /**
   * `sum` is of the balances and `size` of their absolute values, both as text, or null if there is no account yet.
   * Answers whether it is a wrong sum that the last read did not show.
   */
  note(mirror, sum, size) {
    if (sum === null) return false;
    const isNew = this.#lastByMirror.get(mirror) !== size;
    this.#lastByMirror.set(mirror, size);
    this.counts.sums++;
    if (isNew) this.counts.states++;
    if (sum === '0') return false;
    this.counts.wrongSums++;
    if (isNew && this.examples.length < MOST_EXAMPLES) this.examples.push(`${mirror}: the balances sum to ${sum}`);
    return isNew;
  }
}
