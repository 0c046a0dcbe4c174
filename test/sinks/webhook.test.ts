import { Webhook } from 'standardwebhooks';
import { describe, expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../src/core/clock.js';
import { createSink } from '../../src/sinks/webhook/sink.js';
import { ddlChange, rowChange } from '../support/changes.js';
import { startProxy } from '../support/proxy.js';
import { closedPort, startReceiver } from '../support/receiver.js';
import { contextOf, sinkContract } from './contract.js';

const secretOf = (text) => `whsec_${Buffer.from(text.repeat(24)).toString('base64')}`;

function write(options, changes = [rowChange()]) {
  const sink = createSink(options, { key: 'sinks.hook', clock: systemClock });
  onTestFinished(() => sink.close());
  return sink.write({ changes, epoch: 0 }, new AbortController().signal);
}

sinkContract('webhook', { order: 'partition' }, async () => {
  const receiver = await startReceiver();
  const proxy = await startProxy(new URL(receiver.url).port);
  return {
    proxy,
    create: (context) => createSink({ url: proxy.url }, context),
    arrived: () => receiver.changes.map(({ after }) => after),
  };
});

describe('the webhook sink', () => {
  it('sends text as JSON strings, and no request for a batch without a message', async () => {
    const { url, requests } = await startReceiver();
    const ddl = ddlChange('DROP TABLE a');
    expect(await write({ url, output: 'flink' }, [ddl])).toEqual({ durable: 1 });
    const update = rowChange({ op: 'update', before: ['"'], after: ['b'] });
    expect(await write({ url, output: 'flink' }, [update, ddl])).toEqual({ durable: 2 });
    expect(requests.map(({ changes }) => changes)).toEqual([['-U["]', '+U[b]']]);
  });

  it('finishes TLS in a check', async () => {
    const { url } = await startReceiver();
    const sink = createSink({ url: url.replace('http:', 'https:') }, contextOf());
    await expect(sink.check(new AbortController().signal)).rejects.toThrow(/SSL|TLS/);
  });

  it('refuses a password with a bad escape, without repeating it', () => {
    expect(() => createSink({ url: 'https://user:100%sure@127.0.0.1/' }, contextOf())).toThrow(
      /^sinks.out.url has a user or password with a bad % escape.$/,
    );
  });

  it("signs so that the reference library accepts it, with each secret, and sends the user's headers", async () => {
    const { url, requests } = await startReceiver();
    const options = { url, secret: `${secretOf('a')} ${secretOf('b')}`, headers: { Authorization: 'Bearer t' } };
    expect(await write(options, [rowChange({ after: ['订单'] })])).toEqual({ durable: 1 });

    const [{ body, headers, method }] = requests;
    for (const letter of 'ab')
      expect(new Webhook(secretOf(letter)).verify(body, headers).changes[0].after).toEqual({ id: '订单' });
    expect(() => new Webhook(secretOf('c')).verify(body, headers)).toThrow();
    expect({ method, ...headers }).toMatchObject({
      method: 'POST',
      authorization: 'Bearer t',
      'content-type': 'application/json',
    });
  });

  it('gives a longer batch with the same first change another id', async () => {
    const { url, requests } = await startReceiver();
    for (const size of [1, 1, 2])
      await write(
        { url },
        Array.from({ length: size }, (_, index) => rowChange({ index })),
      );
    const [first, again, longer] = requests.map(({ headers }) => headers['webhook-id']);
    expect(again).toBe(first);
    expect(longer).not.toBe(first);
  });

  it('takes only as many changes as fit in a megabyte', async () => {
    const { url, requests } = await startReceiver();
    expect(await write({ url }, Array(10).fill(rowChange({ after: ['订'.repeat(50_000)] })))).toEqual({ durable: 3 });
    expect(requests[0].changes).toHaveLength(3);
  });

  it.each([
    [408, true],
    [504, true],
    [429, undefined],
    [503, undefined],
  ])('takes status %i for a timeout: %s', async (status, isTimeout) => {
    const receiver = await startReceiver();
    receiver.answer = () => ({ status });
    await expect(write({ url: receiver.url })).rejects.toMatchObject({ code: 'SINK_UNAVAILABLE', isTimeout });
  });

  it.each([
    [[408, 429, 500, 503], 'SINK_UNAVAILABLE'],
    [[301, 302, 307, 401, 404, 410], 'SINK_DENIED'],
    [[400, 413, 422], 'SINK_REFUSED'],
  ])('takes %j for %s, follows nothing, and repeats neither path nor body', async (statuses, code) => {
    const receiver = await startReceiver();
    for (const status of statuses) {
      receiver.answer = () => ({ status, headers: { location: '/elsewhere' }, body: 'a row' });
      const message = `${new URL(receiver.url).origin} answered ${status}.`;
      await expect(write({ url: `${receiver.url}?token=t` })).rejects.toMatchObject({ code, message });
    }
    expect(receiver.requests).toHaveLength(statuses.length);
  });

  it('reads Retry-After as a date', async () => {
    const headers = { 'retry-after': new Date(Date.now() + 600_000).toUTCString() };
    const { url } = await startReceiver(() => ({ status: 503, headers }));
    const { retryAfterMs } = await write({ url }).catch((error) => error);
    expect(Math.round(retryAfterMs / 60_000)).toBe(10);
  });

  it('gives up on a receiver that is silent or absent', async () => {
    const { url } = await startReceiver(() => new Promise(() => {}));
    await expect(write({ url, timeout: '0.1' })).rejects.toThrow('no answer within 0.1 seconds');
    await expect(write({ url: `http://127.0.0.1:${await closedPort()}` })).rejects.toThrow('ECONNREFUSED');
  });
});
