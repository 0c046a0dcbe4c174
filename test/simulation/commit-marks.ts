import { changeId } from '../../src/core/change.js';

function describe(tables) {
  return String(tables.map(({ name, changes, keyChanges }) => `${name}: ${changes} (${keyChanges} keys)`).sort());
}

/** Checks that a receiver gets a mark after each transaction, with the counts that the source has. */
export class CommitMarks {
  #world;
  #receiver;
  #marked = new Set();
  /** A part of each of these has come in a way that does not show where the transaction ends. */
  #unclear = new Set();

  constructor(world, receiver) {
    this.#world = world;
    this.#receiver = receiver;
  }

  noteRow(view, { transaction }) {
    if (!this.#receiver.account.seesWhole(transaction, view)) this.#unclear.add(transaction);
  }

  /** A seek of any partition ends the count of the transaction that is being delivered. */
  noteSeek() {
    for (const { transaction } of this.#receiver.account.seen)
      if (!this.#marked.has(transaction)) this.#unclear.add(transaction);
  }

  receive(view, mark) {
    const { account, name } = this.#receiver;
    const last = this.#world.audit.changeOf(changeId(mark));
    if (this.#world.trace) view.process.trace(`marks ${last?.label} at ${name} with ${describe(mark.tables)}`);
    if (!last) return this.#fail('a mark before the row that it follows');
    const { transaction } = last;
    this.noteRow(view, last);
    this.#marked.add(transaction);
    if (!this.#isClear(transaction)) return;

    const wanted = transaction.changes.filter((change) => account.wants(change));
    const missing = wanted.find((change) => account.isOwed(change));
    if (missing) this.#fail(`the mark of a transaction before its change ${missing.label}`);
    const counts = [...new Set(wanted.map(({ table }) => table))].map((table) => {
      const own = wanted.filter((change) => change.table === table);
      return { name: table, changes: own.length, keyChanges: own.filter(({ rows }) => rows.length > 1).length };
    });
    if (describe(counts) !== describe(mark.tables))
      this.#fail(`a mark with ${describe(mark.tables)} after ${last.label}, and the source has ${describe(counts)}`);
  }

  judge() {
    for (const transaction of this.#world.source.transactions) {
      const change = transaction.changes.find((any) => this.#receiver.account.wants(any));
      if (change && this.#isClear(transaction) && !this.#marked.has(transaction))
        this.#fail(`no mark after ${change.label}`);
    }
  }

  #isClear(transaction) {
    const { account } = this.#receiver;
    const isGivenUp = (change) => account.wants(change) && account.isExcused(change);
    const { partitions, repeatedAloneAt, lateness } = this.#world.vendor;
    // One partition can repeat a BEGIN after a failover, while the others do not repeat the rows.
    const isCut = transaction.messages.some(
      (message) => account.cut.has(message) || (partitions.length > 1 && message.loggedAt <= repeatedAloneAt),
    );
    const { messages } = transaction;
    if (messages.some((message) => messages.some((other) => lateness.isRepeatedAlone(message, other)))) return false;
    return !this.#unclear.has(transaction) && !isCut && !transaction.changes.some(isGivenUp);
  }

  #fail(detail) {
    this.#world.fail('commit marks', `${this.#receiver.name} got ${detail}`);
  }
}
