const SPLIT_WARNING = /applied in parts/;

/** Looks at a mirror after each commit. It must never see half a transaction, or a row as it was before. */
export class MirrorReader {
  #world;
  #mirror;
  /** For each call that has left such a state behind, what the reader saw. The call's report must warn of it. */
  #splits = new Map();

  constructor(world, mirror) {
    this.#world = world;
    this.#mirror = mirror;
  }

  /** `changes` were committed together. A call that is out of time commits what is open by a write with no changes. */
  look(view, changes, isEmptyWrite) {
    const flaw = this.#halfAmong(view, changes) ?? this.#pastAmong(view, changes);
    for (const change of changes) {
      const { furthest } = this.#mirror.data;
      for (const row of change.rows) if (!(furthest.get(row)?.number > change.number)) furthest.set(row, change);
    }
    if (!flaw) return;
    if (!isEmptyWrite) return this.#fail(flaw);
    this.#world.faults.count('transaction is split');
    this.#splits.set(view, flaw);
  }

  judgeReport(view, { partitions }) {
    const flaw = this.#splits.get(view);
    const reports = partitions.flatMap(({ sinks }) => sinks).filter(({ sink }) => sink === view.name);
    const warnings = reports.flatMap(({ warnings = [] }) => warnings);
    if (flaw && !warnings.some((warning) => SPLIT_WARNING.test(warning))) this.#fail(`${flaw}, with no warning`);
  }

  #halfAmong(view, changes) {
    const { account, data, refused } = this.#mirror;
    const isMissing = (change) => !data.applied.has(change) && !account.isExcused(change) && !refused.has(change);
    for (const transaction of new Set(changes.map((change) => change.transaction))) {
      const missing = transaction.changes.find(isMissing);
      if (missing && account.seesWhole(transaction, view)) return `a transaction without ${missing.label}`;
    }
    return undefined;
  }

  #pastAmong(view, changes) {
    const { vendor, settings } = this.#world;
    const { account, data } = this.#mirror;
    // A seek goes back on purpose, and without the same positions nothing shows what is a repeat.
    if (!view.isInOrder || account.sought.size > 0 || vendor.hasMovedPositions) return undefined;
    for (const [row, change] of new Map(changes.flatMap((change) => change.rows.map((row) => [row, change])))) {
      const later = data.furthest.get(row);
      if (!(later?.number > change.number) || account.isExcused(later)) continue;
      // Without marks, a repeat of the last event alone has the position of a further row of that event.
      if (later.event === change.event && settings.division.boundaries === 'none') continue;
      const isPromised = later.stream === change.stream || account.order.covers(view, later);
      const { lateness } = vendor;
      if (lateness.isRepeatedAlone(change.message, later.message)) continue;
      if (isPromised && !lateness.isLate(change.message) && !lateness.hadSlowRepeat(change.stream.binlog))
        return `${row} go back from ${later.label} to ${change.label}`;
    }
    return undefined;
  }

  #fail(flaw) {
    this.#world.fail('whole transactions', `a reader of ${this.#mirror.name} saw ${flaw}`);
  }
}
