// What every sink must do. Call `sinkContract(name, traits, start)` at the top level of a test file.
//
// The changes are inserts and updates of shop.orders (id integer primary key, n integer, note text), where `n` is the
// change's number, from 0.
//
// `traits`, all optional:
//   order         'row' (the default), 'partition', or 'none' where reading back cannot show an order
//   keeps         'every' change (the default), or only the 'latest' of each row, as a mirror does
//   isExact       a change that is offered again does not arrive again
//   limitBytes    a note of this size is too large. Without it, a note of 2 MB must arrive whole
//   failsEntries  entries of one request can fail singly; the harness has `failOnce`
//   isLocal       it uses no socket; the harness has `outage` and `stall` in place of `proxy`
//
// `start()` runs in each test, makes an empty destination, cleans up with `onTestFinished`, and returns the harness:
//   create(context)    a new sink for that destination
//   arrived()          all that has arrived so far, in order, as the rows' after images: [{ n, note }]
//   proxy              from test/support/proxy.ts, between the sink and its server
//   outage(isOn)       optional with a proxy
//   stall(isOn)        optional with a proxy
//   failOnce(numbers)  the next entry of each of these changes fails, in a way that is worth a retry
//   commit             optional: a pattern for the request whose reply is to be lost, such as /COMMIT/
import { randomUUID } from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { sleep, systemClock } from '../../src/core/clock.js';
import { CursorRowMoved } from '../../src/core/sink.js';
import { origin } from '../support/changes.js';

export const ORDERS = {
  database: 'shop',
  name: 'orders',
  columns: [
    { name: 'id', type: 'integer' },
    { name: 'n', type: 'integer' },
    { name: 'note', type: 'text' },
  ],
  key: [0],
};

export function contextOf(fields = {}) {
  const logger = { info() {}, warn() {} };
  return { key: 'sinks.out', relay: 'shop', name: 'out', topic: 'topic', clock: systemClock, logger, ...fields };
}

/** By default, two rows take half of the changes, and a dozen share the rest. */
export function history(
  count,
  { rowOf = (n) => (n % 4 < 2 ? n % 4 : 2 + (n % 13)), noteOf = (n) => `订单 ${n}` } = {},
) {
  const rows = new Map();
  return Array.from({ length: count }, (_, n) => {
    const after = [rowOf(n), n, noteOf(n)];
    const before = rows.get(after[0]) ?? null;
    rows.set(after[0], after);
    const place = { origin: { ...origin, offset: 1000 + n, checksum: n }, index: 0, row: 0 };
    return { op: before ? 'update' : 'insert', table: ORDERS, before, after, ...place };
  });
}

/** Offers `changes` to `sink` as the relay does. `done` is the cursor. */
export function driverOf(sink, changes) {
  const driver = { done: 0, offer, deliver };
  let token = null;
  let taken = 0;
  let size = sink.batchSize;

  async function write(end, signal) {
    const offered = changes.slice(taken, Math.min(end, taken + size));
    const rows = new Map();
    const from = taken;
    const after = (count) => {
      if (!rows.has(count)) rows.set(count, { token: randomUUID(), position: from + count });
      return rows.get(count);
    };
    const receipt = sink.cursorTable && { partition: 0, token, after };
    const batch = { partition: 0, partitionCount: 1, epoch: 0, changes: offered, cursors: receipt && [receipt] };
    const result = await sink.write(batch, signal).catch((error) => ({ durable: 0, error }));
    const { durable, error, isNextRefused } = result;
    expect(durable).toBeGreaterThanOrEqual(error ? 0 : 1);
    expect(durable).toBeLessThanOrEqual(offered.length - (error ? 1 : 0));
    taken += durable;
    if (receipt && durable > 0) token = after(durable).token;
    if (error?.code !== 'SINK_REFUSED' || isNextRefused || offered.length - durable === 1) return error;
    size = Math.ceil((offered.length - durable) / 2);
  }

  /** Goes on up to `end` or the first error, which it returns. */
  async function offer(end = changes.length, signal = new AbortController().signal) {
    let error;
    try {
      while (taken < end && !error) {
        error = await write(end, signal);
        if (sink.holding?.isFull(0)) await sink.holding.flush(0, signal);
        if (!(error instanceof CursorRowMoved)) continue;
        const row = await sink.cursorTable.read(0, signal);
        expect(row?.token ?? null, 'the cursor table said that it had moved').not.toBe(token);
        [token, taken, error] = [row?.token ?? null, row?.position ?? 0, undefined];
      }
      await sink.holding?.flush(0, signal);
    } catch (thrown) {
      if (thrown.name === 'AssertionError') throw thrown;
      if (!sink.holding) driver.done = taken;
      return thrown;
    }
    driver.done = taken;
    return error;
  }

  /** Retries what may pass, and returns any other error. `afterFailure` runs before each retry. */
  async function deliver(end = changes.length, afterFailure = () => {}) {
    for (let attempt = 0; ; attempt++) {
      const error = await offer(end);
      if (error?.code !== 'SINK_UNAVAILABLE' || attempt === 20) return error;
      await afterFailure();
      await sleep(systemClock, attempt * 20);
    }
  }
  return driver;
}

export function sinkContract(name, traits, start) {
  const { order = 'row', keeps = 'every', isExact, limitBytes, failsEntries, isLocal } = traits;
  const never = new AbortController().signal;

  async function begin(changes = history(60)) {
    const harness = await start();
    const { proxy } = harness;
    const outage = harness.outage ?? ((isOn) => (isOn ? proxy.refuse() : proxy.restore()));
    const stall = harness.stall ?? ((isOn) => (isOn ? proxy.stall() : proxy.restore()));
    const numbers = async () => (await harness.arrived()).map(({ n }) => Number(n));
    const rowOf = (n) => changes[n].after[0];

    async function open() {
      const sink = await harness.create(contextOf());
      onTestFinished(() => sink.close());
      return { sink, driver: driverOf(sink, changes) };
    }

    /** Nothing before the cursor is missing. */
    async function expectCovered(cursor) {
      const seen = await numbers();
      const covers = (n) => (other) => (keeps === 'latest' ? rowOf(other) === rowOf(n) && other >= n : other === n);
      expect([...Array(cursor).keys()].filter((n) => !seen.some(covers(n)))).toEqual([]);
    }

    /** Just the first `count` changes have arrived, unaltered, and each row's first in order. */
    async function expectDelivered(count = changes.length, mayRepeat = !isExact) {
      const arrived = await harness.arrived();
      const seen = arrived.map(({ n }) => Number(n));
      const firsts = mayRepeat ? [...new Set(seen)] : seen;
      const all = [...Array(count).keys()];
      const wanted = keeps === 'latest' ? [...new Map(all.map((n) => [rowOf(n), n])).values()] : all;
      const byNumber = (a, b) => a - b;
      const byRow = (a, b) => rowOf(a) - rowOf(b);
      expect(firsts.toSorted(byNumber)).toEqual(wanted.toSorted(byNumber));
      if (keeps === 'every' && order === 'row') expect(firsts.toSorted(byRow)).toEqual(wanted.toSorted(byRow));
      if (keeps === 'every' && order === 'partition') expect(firsts).toEqual(wanted);
      expect(arrived.filter(({ n, note }) => note !== changes[n].after[2]).map(({ n }) => n)).toEqual([]);
    }
    return { ...(await open()), harness, proxy, open, outage, stall, expectCovered, expectDelivered };
  }

  describe(`the ${name} sink keeps the contract`, () => {
    it('delivers each change once and in order when nothing fails', async () => {
      const { driver, expectDelivered } = await begin(history(120));
      for (const end of [1, 8, 120]) expect(await driver.offer(end)).toBeUndefined();
      await expectDelivered(120, false);
    });

    it('takes changes again after a crash, cut into other batches', async () => {
      const { sink, driver, open, expectDelivered } = await begin();
      expect(await driver.deliver(40)).toBeUndefined();
      await sink.close();
      const { driver: next } = await open();
      for (const end of [25, 60]) expect(await next.deliver(end)).toBeUndefined();
      await expectDelivered();
    });

    it('blames no change for an outage, and goes on after it', async () => {
      const { driver, outage, expectDelivered } = await begin();
      expect(await driver.deliver(20)).toBeUndefined();
      await outage(true);
      for (let attempt = 0; attempt < 2; attempt++) {
        expect((await driver.offer())?.code).toMatch(/^SINK_(UNAVAILABLE|DENIED)$/);
        expect(driver.done).toBe(20);
      }
      await outage(false);
      expect(await driver.deliver()).toBeUndefined();
      await expectDelivered();
    });

    if (failsEntries) {
      it('counts a partial failure from the first failed change, and lets no change overtake it', async () => {
        const { driver, harness, expectCovered, expectDelivered } = await begin();
        await harness.failOnce([0, 5, 6, 21, 59]);
        const afterFailure = vi.fn(() => expectCovered(driver.done));
        expect(await driver.deliver(60, afterFailure)).toBeUndefined();
        expect(afterFailure).toHaveBeenCalled();
        await expectDelivered();
      });
    }

    const withNote = (bytes) => history(12, { rowOf: (n) => n, noteOf: (n) => 'x'.repeat(n === 7 ? bytes : 1) });
    if (limitBytes) {
      it('refuses an oversized change, after delivering those before it', async () => {
        const { driver, expectDelivered } = await begin(withNote(limitBytes));
        const error = await driver.deliver();
        expect(error?.code).toBe('SINK_REFUSED');
        expect(error.message).not.toContain('xxxx');
        expect(driver.done).toBe(7);
        await expectDelivered(7);
      });
    } else {
      it('delivers a very large change whole', async () => {
        const { driver, expectDelivered } = await begin(withNote(2_000_000));
        expect(await driver.deliver()).toBeUndefined();
        await expectDelivered();
      });
    }

    it.each([
      ['a new', 0],
      ['an open', 20],
    ])('gives up at the deadline when %s connection stalls', async (_, count) => {
      const { sink, driver, stall, expectDelivered } = await begin();
      expect(await driver.deliver(count)).toBeUndefined();
      await stall(true);
      const settled = vi.fn();
      driver.offer(60, AbortSignal.timeout(200)).then(settled, settled);
      // Less than any sink's own timeout, so only the signal can have ended it.
      await vi.waitFor(() => expect(settled).toHaveBeenCalled(), 5000);
      expect(settled.mock.calls[0][0]?.code).toBe('SINK_UNAVAILABLE');
      if (keeps === 'every') expect(settled.mock.calls[0][0].isTimeout).toBe(true);
      expect(driver.done).toBe(count);
      await stall(false);
      expect(await driver.deliver()).toBeUndefined();
      await sink.close();
      await expectDelivered();
    });

    it('writes nothing in a check', async () => {
      const { sink, harness } = await begin();
      await sink.check(never);
      expect(await harness.arrived()).toEqual([]);
    });

    it('can be used again after it is closed', async () => {
      const { sink, driver, expectDelivered } = await begin();
      await sink.close();
      for (const end of [30, 60]) {
        expect(await driver.offer(end)).toBeUndefined();
        await sink.close();
      }
      await expectDelivered(60, false);
    });

    if (isLocal) return;

    it('fails its check in an outage', async () => {
      const { sink, outage } = await begin();
      await outage(true);
      await expect(sink.check(never)).rejects.toMatchObject({
        code: expect.stringMatching(/^SINK_(UNAVAILABLE|DENIED)$/),
      });
    });

    it('does not count a write whose reply was lost', async () => {
      const { driver, harness, proxy, expectDelivered } = await begin();
      expect(await driver.deliver(20)).toBeUndefined();
      const deadline = new AbortController();
      proxy.swallow(harness.commit).then(() => deadline.abort());
      expect((await driver.offer(60, deadline.signal))?.code).toBe('SINK_UNAVAILABLE');
      expect(driver.done).toBe(20);
      proxy.restore();
      expect(await driver.deliver()).toBeUndefined();
      await expectDelivered();
    });

    it('leaves no socket open once it is closed, even after a stall', async () => {
      const { sink, driver, proxy } = await begin();
      // Less than the five seconds after which Node's servers close an idle socket themselves.
      const expectNone = () => vi.waitFor(() => expect(proxy.connections()).toBe(0), 3000);
      expect(await driver.deliver(20)).toBeUndefined();
      await sink.close();
      await expectNone();
      proxy.stall();
      await driver.offer(60, AbortSignal.timeout(200));
      await sink.close();
      await expectNone();
    });
  });
}
