import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { expect, it } from 'vitest';

const signal = new AbortController().signal;
setMaxListeners(0, signal);

/** `open` gives a function that makes clients of one new, empty store. */
export function storeContract(open) {
  it('creates once, and swaps only on the current version', async () => {
    const store = (await open())();
    expect(await store.read('k', signal)).toBeUndefined();
    expect(await store.swap('k', 1, 'early', signal)).toBe(false);
    expect(await store.swap('k', undefined, 'one', signal)).toBe(true);
    expect(await store.swap('k', undefined, 'again', signal)).toBe(false);
    expect(await store.swap('k', 1, 'two', signal)).toBe(true);
    expect(await store.swap('k', 1, 'stale', signal)).toBe(false);
    expect(await store.read('k', signal)).toEqual({ version: 2, value: 'two' });
  });

  it('keeps any key and value, through a close', async () => {
    const store = (await open())();
    const value = { offset: 2 ** 53 - 1, text: '订单 \u0000 "', list: [null, true, {}] };
    const keys = ['__proto__', 'relay#订单', 'Relay#订单', 'relay#订单 '];
    for (const key of keys) expect(await store.swap(key, undefined, { ...value, key }, signal)).toBe(true);
    store.close();
    for (const key of keys) expect(await store.read(key, signal)).toEqual({ version: 1, value: { ...value, key } });
  });

  it('lets one of many racing writers win', async () => {
    const connect = await open();
    const stores = Array.from({ length: 12 }, connect);
    for (const version of [undefined, 1]) {
      const wins = await Promise.all(stores.map((store, i) => store.swap('k', version, i, signal)));
      expect(wins.filter(Boolean)).toHaveLength(1);
      expect((await stores[0].read('k', signal)).value).toBe(wins.indexOf(true));
    }
  });
}

/** Text that no compression shortens by more than a quarter. */
export function incompressible(seed, length) {
  return createHash('shake256', { outputLength: (length * 3) / 4 })
    .update(String(seed))
    .digest('base64');
}

/** For stores from `openStore`. `open` is as for `storeContract`. */
export function largeDocumentContract(open) {
  it('keeps a document that grows past 400 KB and shrinks again', async () => {
    const store = (await open())();
    for (const [version, length] of [100, 100_000, 1_000_000, 500_000, 100].entries()) {
      const value = { text: incompressible(version, length), name: '订单 \u0000 \ud800' };
      expect(await store.swap('k', version || undefined, value, signal)).toBe(true);
      expect(await store.read('k', signal)).toEqual({ version: version + 1, value });
    }
  });

  it('lets one of many racing writers of large documents win', async () => {
    const stores = Array.from({ length: 8 }, await open());
    for (const version of [undefined, 1]) {
      const values = stores.map((_, i) => incompressible(`${version} ${i}`, 200_000));
      const wins = await Promise.all(stores.map((store, i) => store.swap('k', version, values[i], signal)));
      expect(wins.filter(Boolean)).toHaveLength(1);
      expect((await stores[0].read('k', signal)).value).toBe(values[wins.indexOf(true)]);
    }
  });
}
