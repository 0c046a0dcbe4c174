// Runs writers and readers of one paged document, one store operation at a time, in an order that a seed decides.
import assert from 'node:assert/strict';
import { RelayError } from '../../src/core/errors.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { MemoryStore } from '../../src/state/memory.js';
import { PagedStore } from '../../src/state/paged.js';

const PAGE_BYTES = 80;
const KEY = 'document';
const MAX_STEPS = 20_000;
const signal = new AbortController().signal;

/** `length` letters that do not compress well. */
export function noise(random, length) {
  return Array.from({ length }, () => String.fromCharCode(97 + random.below(26))).join('');
}

/** Throws at the first breach of the contract. `breakItems` can take a guarantee away from the store below. */
export function interleave(seed, seen, breakItems = (items) => items) {
  return new Run(seed, seen, breakItems).run();
}

class Run {
  memory = new MemoryStore();
  /** What may happen next: a request reaches the store, a reply reaches its client, or a timer fires. */
  events = [];
  clients = [];
  /** By id: each value that was offered, and the version that it was to replace. */
  offers = [];
  /** The value of each version, from version 1 on. */
  history = [];
  keys = new Set();

  constructor(seed, seen, breakItems) {
    this.random = new SeededRandom(seed);
    this.items = breakItems(this.memory);
    this.count = (what) => {
      seen[what] = (seen[what] ?? 0) + 1;
    };
    this.hasFaults = !this.random.oneIn(3);
  }

  async run() {
    const { random } = this;
    for (let i = 2 + random.below(3); i > 0; i--) this.start((client) => this.write(client, 3));
    for (let i = 0; i < 2; i++) this.start(async (client) => this.readOften(client));
    await this.settle();
    // Whatever the killed writers have left, one more writer succeeds at its first try.
    const last = this.offer(this.history.length, noise(random, 250));
    const noWaiting = { after: () => assert.fail('a writer that is alone had to wait') };
    const store = new PagedStore(this.memory, PAGE_BYTES, noWaiting);
    const isWritten = await store.swap(KEY, this.history.length || undefined, last, signal);
    await this.audit();
    if (!isWritten) {
      // The exception: it has committed a killed writer's finished pages, so the version that it gave is outdated.
      assert.equal(this.history.length, last.replaces + 1);
      this.count("a killed writer's pages were committed");
      assert.ok(await store.swap(KEY, this.history.length, this.offer(this.history.length, last.text), signal));
      await this.audit();
    }
    assert.equal(this.history.at(-1).text, last.text);
    // The head, the draft, and two sets of at most five pages.
    assert.ok(this.keys.size <= 12, `${this.keys.size} keys were written`);
  }

  async settle() {
    const { random, events } = this;
    for (let step = 0; ; step++) {
      await new Promise(setImmediate);
      for (const { failure } of this.clients) if (failure) throw failure;
      if (events.length === 0) break;
      assert.ok(step < MAX_STEPS, 'the writers make no progress');
      const client = random.pick(this.clients);
      if (random.oneIn(25)) client.stalledUntil = step + random.below(200);
      if (this.hasFaults && !client.isKilled && !client.isDone && random.oneIn(80)) {
        // Its requests are on their way, and can still arrive.
        client.isKilled = true;
        this.count('a client was killed');
        this.start((next) => this.write(next, 1));
      }
      const ready = events.filter((event) => event.client.stalledUntil <= step);
      const event = random.pick(ready.length > 0 ? ready : events);
      events.splice(events.indexOf(event), 1);
      await event.happen();
    }
    assert.ok(this.clients.every(({ isKilled, isDone }) => isKilled || isDone));
  }

  start(work) {
    const client = { stalledUntil: 0, lostReplies: 0 };
    const later = (happen) => this.events.push({ client, happen });
    const request = (operation, isWrite) =>
      new Promise((resolve, reject) => {
        later(async () => {
          const result = await operation();
          if (result === true) await this.audit();
          later(() => {
            if (client.isKilled) return;
            if (!this.hasFaults || !this.random.oneIn(40)) return resolve(result);
            client.lostReplies++;
            this.count('a reply was lost');
            if (isWrite && this.random.oneIn(2)) resolve(false);
            else reject(new RelayError('STATE_UNAVAILABLE', { message: 'No reply.', nextStep: '' }));
          });
        });
      });
    const items = {
      read: (key) => request(() => this.items.read(key)),
      swap: (key, version, value) => {
        this.keys.add(key);
        return request(() => this.items.swap(key, version, value), true);
      },
    };
    const clock = {
      after: (_, action) => {
        later(() => client.isKilled || action());
        return () => {};
      },
    };
    client.store = new PagedStore(items, PAGE_BYTES, clock);
    this.clients.push(client);
    work(client).then(
      () => Object.assign(client, { isDone: true }),
      (failure) => Object.assign(client, { failure }),
    );
  }

  /** After every write of any item, the document is whole, and is either unchanged or one version further. */
  async audit() {
    const stored = await new PagedStore(this.memory, PAGE_BYTES).read(KEY, signal);
    if (stored?.version === this.history.length + 1) {
      assert.deepEqual(stored.value, this.offers[stored.value.id]);
      assert.equal(stored.value.replaces, this.history.length);
      this.history.push(stored.value);
    }
    assert.deepEqual(
      stored,
      this.history.length > 0 ? { version: this.history.length, value: this.history.at(-1) } : undefined,
    );
  }

  offer(replaces, text) {
    const value = { id: this.offers.length, replaces, text };
    this.offers.push(value);
    return value;
  }

  /** Returns the version that was read, or 0 for no document, or undefined after a lost reply. */
  async read(client) {
    const oldest = this.history.length;
    try {
      const stored = await client.store.read(KEY, signal);
      const version = stored?.version ?? 0;
      assert.ok(version >= oldest, 'a read returned an older version');
      assert.deepEqual(stored?.value, this.history[version - 1]);
      if (version > oldest) this.count('a write took place during a read');
      return version;
    } catch (error) {
      if (error.code !== 'STATE_UNAVAILABLE' || !this.hasFaults) throw error;
      return undefined;
    }
  }

  async readOften(client) {
    for (let i = 0; i < 6; i++) await this.read(client);
  }

  async write(client, times) {
    const { random, history } = this;
    for (let i = 0; i < times; i++) {
      const version = await this.read(client);
      if (version === undefined) continue;
      // Of every five values, one is stored as it is and one is a long repeat, which compresses well.
      const text = [() => 'small', () => 'r'.repeat(200)][random.below(5)]?.() ?? noise(random, 60 + random.below(250));
      const value = this.offer(version, text);
      const { lostReplies } = client;
      const answer = await client.store.swap(KEY, version || undefined, value, signal).catch((error) => {
        if (error.code !== 'STATE_UNAVAILABLE') throw error;
        return 'unknown';
      });
      const isWritten = history[version]?.id === value.id;
      if (answer === true) assert.ok(isWritten, 'a swap answered true, but another value has its version');
      if (client.lostReplies > lostReplies) continue;
      if (answer === false) assert.ok(history.length > version && !isWritten, 'a swap answered false without cause');
      if (answer === 'unknown') assert.ok(history.length >= version + 2, 'a swap threw without cause');
      this.count(`a swap answered ${answer}`);
    }
  }
}
