import { setTimeout as sleep } from 'node:timers/promises';

const WIRES = ['postgres', 'postgres', 'mariadb', 'mariadb', 'webhook', 'state', 'kafka'];
const COMMIT = /COMMIT/;
const DDL = /(?<!SHOW )(?:ALTER|RENAME|CREATE|DROP|TRUNCATE) TABLE/;
const ANY = /^/;
/** For each wire, the requests at which a fault may strike, and how many of them it may first let pass. */
const MOMENTS = {
  postgres: [
    [COMMIT, 5],
    [DDL, 1],
    [ANY, 60],
  ],
  mariadb: [
    [COMMIT, 5],
    [DDL, 1],
    [DDL, 1],
    [ANY, 60],
  ],
  webhook: [[/POST/, 4]],
  state: [[/PutItem|UpdateItem/, 2]],
  kafka: [[ANY, 10]],
};
/** Longer than a database lets a silent session keep its locks. */
const LONG_FREEZE_MS = 17_000;

async function freeze({ call: { instance } }, milliseconds) {
  instance.kill('SIGSTOP');
  await sleep(milliseconds);
  instance.kill('SIGCONT');
}

/** Each strikes just before a request is passed on, and resolves once it is over. `share` is out of 100 faults. */
const FAULTS = {
  'handler killed': { share: 20, outlastsCall: true, strike: ({ platform, call }) => platform.kill(call.instance) },
  'handler frozen': { share: 6, strike: (at) => freeze(at, at.dice.below(800)) },
  'handler frozen past its lease': {
    share: 12,
    outlastsCall: true,
    strike: (at) => freeze(at, at.call.deadline - Date.now() + at.dice.below(900)),
  },
  'handler frozen past its database session': {
    share: 1,
    outlastsCall: true,
    isSlow: true,
    wire: ['postgres', 'mariadb'],
    strike: (at) => freeze(at, LONG_FREEZE_MS),
  },
  'request lost': {
    share: 13,
    strike({ link }) {
      link.hold()(false);
      link.cut();
    },
  },
  'reply lost': {
    share: 15,
    async strike({ link, dice }) {
      link.mute();
      await sleep(dice.pick([20, 100, 1500]));
      link.cut();
    },
  },
  'request lands late': {
    share: 13,
    async strike({ link, dice }) {
      const release = link.hold();
      await sleep(10);
      link.cut();
      await sleep(dice.below(1500));
      release(true);
    },
  },
  'server unreachable': {
    share: 8,
    async strike({ wire, dice }) {
      wire.isDown = true;
      wire.cutAll();
      await sleep(dice.below(1500));
      wire.isDown = false;
    },
  },
  'PostgreSQL restarted': {
    share: 5,
    wire: ['postgres'],
    strike: ({ servers, isCrash }) => servers.postgres.restart(isCrash ? 'SIGQUIT' : 'SIGINT'),
  },
  'MariaDB restarted': {
    share: 5,
    wire: ['mariadb'],
    strike: ({ servers, isCrash }) => servers.mariadb.restart(isCrash ? 'SIGKILL' : 'SIGTERM'),
  },
  'Kafka restarted': { share: 2, wire: ['kafka'], strike: ({ servers }) => servers.kafka.restart() },
};

/** Deals faults from a shuffled deck. One counts only if it strikes a call that is at work. */
export class Faults {
  counts = {};
  total = 0;
  #deck = [];
  #parts;

  /** `parts`: `servers`, `dice`, `log`, and `isQuick`, which makes a deck of one of each fault but the slow one. */
  constructor(parts) {
    this.#parts = parts;
  }

  /** Strikes with the next fault, unless `ended` settles before its moment comes. Answers whether it did. */
  async strike(platform, ended, mayLoseCommits) {
    const { servers, dice, log } = this.#parts;
    const [name] = this.#next(1);
    const wireName = dice.pick(FAULTS[name].wire ?? WIRES);
    const wire = servers.wires[wireName];
    const [pattern, most] = dice.pick(MOMENTS[wireName]);
    let toPass = dice.below(most);
    const isCrash = !dice.oneIn(4) && mayLoseCommits;

    const struck = await new Promise((resolve) => {
      const settle = (result) => {
        wire.off('request', watch);
        resolve(result);
      };
      const watch = ({ bytes, link }) => {
        const [call] = platform.running;
        const head = bytes.toString('latin1', 0, 400);
        if (!call || !pattern.test(head) || toPass-- > 0) return;
        log(`${name}, at ${wireName}: ${JSON.stringify(head.replace(/[^ -~]/g, '').slice(0, 60))}`);
        settle({ over: FAULTS[name].strike({ platform, servers, dice, call, wire, link, isCrash }) });
      };
      wire.on('request', watch);
      ended.then(() => settle(undefined));
    });
    if (!struck) return false;
    this.#deck.shift();
    this.counts[name] = (this.counts[name] ?? 0) + 1;
    this.total++;
    await struck.over;
    return true;
  }

  /** Whether one of the next `count` faults costs the rest of a call's time. */
  wantsShortCalls(count) {
    return this.#next(count).some((name) => FAULTS[name].outlastsCall);
  }

  #next(count) {
    const { dice, isQuick } = this.#parts;
    while (this.#deck.length < count) {
      const cards = [];
      for (const [name, { share, isSlow }] of Object.entries(FAULTS)) {
        for (let left = isQuick ? Number(!isSlow) : share; left > 0; left--)
          cards.splice(dice.below(cards.length + 1), 0, name);
      }
      this.#deck.push(...cards);
    }
    return this.#deck.slice(0, count);
  }
}
