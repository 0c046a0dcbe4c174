import { RelayError } from '../../src/core/errors.js';

/** Two clocks within this of the truth differ by less than the 1.5 seconds that a lease allows for. */
const TRUSTED_SKEW_MS = 700;

export function fault(code, details) {
  return new RelayError(code, { message: 'A simulated fault.', nextStep: 'None.', ...details });
}

/** One call's process. All that it sends and all that wakes it passes through here, so it can die or freeze at any await. */
export class Process {
  state = 'running';
  /** By sink and partition, when the last lease that it asked for ends. */
  leases = new Map();
  /** How long a sink needs for each change that this process writes. */
  msPerChange = 0;
  #world;
  #skew = 0;
  #fuse = Number.POSITIVE_INFINITY;
  #held = [];

  constructor(world, name, { isReliable = false } = {}) {
    const { dice, faults, scheduler } = world;
    this.#world = world;
    this.name = name;
    this.isReliable = isReliable;
    this.clock = {
      now: () => scheduler.now + this.#skew,
      after: (ms, action) => {
        let isCancelled = false;
        const cancel = scheduler.after(ms, () => this.#step(() => isCancelled || action()));
        return () => {
          isCancelled = true;
          cancel();
        };
      },
    };
    if (isReliable) return;
    if (faults.strikes('clock skew')) this.#skew = dice.below(2 * TRUSTED_SKEW_MS) - TRUSTED_SKEW_MS;
    else if (faults.strikes('clock skew beyond the margin'))
      this.#skew = dice.pick([-1, 1]) * (2000 + dice.below(8000));
    else if (faults.strikes('clock is a day ahead')) this.#skew = 86_400_000;
    if (faults.strikes('sink is slow')) this.msPerChange = dice.pick([150, 400, 900]);
    if (faults.has('crash') || faults.has('freeze')) this.#lightFuse();
  }

  /**
   * A round trip. `effect` runs at the server, and what it returns or throws is the reply. A `fate` changes that:
   * `{ refusal }` has no effect, `{ reply }` replaces the reply, and with `{ lands }` the client times out first.
   * With `{ ms }` the server needs that long before the effect.
   */
  request(code, signal, effect, fate) {
    const { scheduler, dice } = this.#world;
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(fault(code));
      if (signal.aborted) return giveUp();
      signal.addEventListener('abort', giveUp);
      const answer = (ms, settle) =>
        this.clock.after(ms, () => {
          signal.removeEventListener('abort', giveUp);
          settle();
        });
      const arrive = () => {
        try {
          if (fate?.refusal) throw fate.refusal;
          const result = effect();
          const reply = fate?.reply ? fate.reply() : result;
          answer(this.#latency(), () => resolve(reply));
        } catch (error) {
          answer(this.#latency(), () => reject(error));
        }
      };
      this.#step(() => {
        if (!fate?.lands) return scheduler.after(this.#latency() + (fate?.ms ?? 0), arrive);
        const timeout = dice.pick([200, 1000, 5000]);
        answer(timeout, giveUp);
        fate.lands(timeout + dice.below(dice.pick([300, 3000, 15_000])));
      });
    });
  }

  strikes(kind) {
    return !this.isReliable && this.#world.faults.strikes(kind);
  }

  trace(text) {
    this.#world.trace(`${this.name} ${text}`);
  }

  #latency() {
    const { dice, slowness } = this.#world;
    return 1 + dice.below(dice.oneIn(16) ? 10 * slowness : slowness);
  }

  #lightFuse() {
    this.#fuse = 1 + this.#world.dice.below(this.#world.dice.pick([8, 30]));
  }

  #step(action) {
    if (this.state === 'running' && --this.#fuse === 0) this.#stumble();
    if (this.state === 'frozen') this.#held.push(action);
    else if (this.state !== 'dead') action();
  }

  #stumble() {
    const { dice, scheduler } = this.#world;
    this.#lightFuse();
    if (this.strikes('crash')) this.state = 'dead';
    else if (this.strikes('freeze')) {
      this.state = 'frozen';
      scheduler.after(dice.below(dice.pick([2000, 12_000, 40_000])), () => this.#wake());
    }
    if (this.state !== 'running' && this.#world.trace) this.trace(`is ${this.state}`);
  }

  /** Replies and overdue timers come in any order, so it may act before it learns that its time is up. */
  #wake() {
    const { dice, scheduler, faults } = this.#world;
    if (this.#world.trace) this.trace('wakes');
    if ([...this.leases.values()].some((until) => until < scheduler.now)) faults.count('call wakes after its lease');
    this.state = 'running';
    for (const action of this.#held.splice(0)) scheduler.after(dice.below(3), () => this.#step(action));
  }
}
