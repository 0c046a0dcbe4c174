/** Each kind of fault, and how seldom a run that has it takes a chance to inject it: once in so many. */
const RARITY = {
  // For each call.
  crash: 3,
  freeze: 3,
  'clock skew': 2,
  'clock skew beyond the margin': 4,
  'clock is a day ahead': 8,
  'sink is slow': 3,
  // For each request.
  'store throttles': 12,
  'store wrote and reported failure': 8,
  'store write lands late': 20,
  'sink throttles': 8,
  'sink wrote and reported failure': 6,
  'sink takes part of a batch': 4,
  'sink write lands late': 10,
  'mirror loses its open transaction': 8,
  'broker fails': 25,
  'source database fails': 8,
  // For each transaction of the source.
  'source time steps back': 4,
  'change that a sink refuses': 10,
  rollback: 6,
  'long transaction': 10,
  'statement passes keys from row to row': 5,
  // For each fragment run, or message.
  'producer restarts inside a fragment run': 8,
  'producer repeats changes': 25,
  'producer sends a record twice': 15,
  'producer loses a record': 25,
  'undecodable record': 30,
  // For each cluster switch.
  'new cluster keeps the id': 2,
  'new cluster lags': 1,
  'new cluster begins late': 2,
  'new cluster has other binlog positions': 2,
  // For each step of the run.
  'overlapping calls': 2,
  'calls with shares side by side': 4,
  'partition is written with a delay': 3,
  'partition is written late': 8,
  'partition stands still over two calls': 20,
  'server switch': 10,
  'order edited': 10,
  'cluster switch': 10,
  retention: 10,
  'new partition': 15,
  'sink added': 12,
  'sink renamed': 12,
  'sink removed': 12,
  'mirror restored from a backup': 12,
  seek: 10,
  backfill: 12,
  // Once.
  'mirror is always slow': 8,
  'sink stays down': 3,
};

/** What follows from those, and must be seen to happen too. */
const CONSEQUENCES = [
  'call wakes after its lease',
  'seek during a call',
  'backfill during a call',
  'switch during a call',
  'write times out',
  'transaction is written in parts',
  'transaction is split',
  'change arrives out of order',
  'dead letter inside a transaction',
  'skip inside a transaction',
];

export const FAULT_KINDS = [...Object.keys(RARITY), ...CONSEQUENCES];

/** A run has a random third of the kinds: with all at once, few runs would get far enough to meet the rare cases. */
export class Faults {
  counts = {};
  #world;
  #kinds;

  constructor(world) {
    this.#world = world;
    const share = world.dice.pick([20, 35, 35, 60]);
    this.#kinds = new Set(Object.keys(RARITY).filter(() => world.dice.below(100) < share));
    if (world.dice.oneIn(4)) this.#kinds.add('cluster switch');
  }

  /** Whoever is answered true must inject the fault. */
  strikes(kind) {
    if (!this.#kinds.has(kind) || !this.#world.dice.oneIn(RARITY[kind])) return false;
    this.count(kind);
    return true;
  }

  count(kind) {
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    this.#world.trace?.(`FAULT ${kind}`);
  }

  /** Some call has had a clock that the relay's promises about time do not cover. */
  get hadWrongClock() {
    return this.counts['clock skew beyond the margin'] > 0 || this.counts['clock is a day ahead'] > 0;
  }

  has(kind) {
    return this.#kinds.has(kind);
  }

  stop() {
    this.#kinds.clear();
  }
}
