import fc from 'fast-check';
import { expect, it } from 'vitest';
import { changeId, changeSequence } from '../../src/core/change.js';
import { bytesOf } from '../../src/outputs/json-writer.js';
import { nativeText } from '../../src/outputs/native.js';
import { origin, rowChange, tableOf } from '../support/changes.js';

const codeUnit = fc.oneof(fc.nat(0x7f), fc.nat(0xffff), fc.integer({ min: 0xd7fe, max: 0xe001 }));
const text = fc.oneof(
  fc.array(codeUnit, { maxLength: 4 }).map((units) => String.fromCharCode(...units)),
  fc.string({ unit: 'binary', maxLength: 200, size: 'max' }),
  fc.string({ maxLength: 200, size: 'max' }),
);
const number = fc
  .oneof(fc.integer(), fc.maxSafeInteger(), fc.nat(2 ** 33), fc.double())
  .filter((n) => !Object.is(n, -0));
const cell = fc.oneof(text, number, fc.boolean(), fc.constant(null));
const options = { seed: 1, numRuns: 1000 };

it('writes cells as JSON.stringify does', () => {
  const property = fc.property(fc.array(cell), (cells) => {
    const bytes = bytesOf((out) => {
      for (const one of cells) out.cell(one);
    });
    expect(bytes).toEqual(Buffer.from(cells.map((one) => JSON.stringify(one)).join('')));
  });
  fc.assert(property, options);
});

it('writes a long string as JSON.stringify does, wherever a surrogate pair stands', () => {
  for (const start of ['', 'x', '\ud83d', '"']) {
    const text = start + '😀'.repeat(40_000);
    expect(bytesOf((out) => out.string(text)).toString() === JSON.stringify(text)).toBe(true);
  }
});

it('keeps what it has written when its memory grows, and when that memory is replaced', () => {
  const parts = [10, 70_000, 300_000, 40_000_000, 10].map((size, at) => String(at).repeat(size));
  const bodies = parts.map((_, last) =>
    bytesOf((out) => {
      for (const part of parts.slice(Math.max(0, last - 2), last + 1)) out.text(part);
    }),
  );
  const expected = parts.map((_, last) => parts.slice(Math.max(0, last - 2), last + 1).join(''));
  expect(bodies.map((body, at) => body.toString() === expected[at])).toEqual(parts.map(() => true));
});

it('writes both images of an update as JSON.stringify does, whichever values they share', () => {
  const optional = fc.option(cell, { nil: undefined });
  const pair = fc.oneof(
    fc.tuple(optional, optional),
    optional.map((same) => [same, same]),
  );
  const property = fc.property(fc.array(pair), (pairs) => {
    const names = pairs.map((_, i) => `c${i}`);
    const [before, after] = [0, 1].map((side) => pairs.map((cells) => cells[side]));
    const json = (cells) => JSON.stringify(Object.fromEntries(cells.map((one, i) => [names[i], one])));
    const change = rowChange({ op: 'update', table: tableOf('t', names, null), before, after });
    expect(nativeText(change, 0)).toContain(`"key":null,"before":${json(before)},"after":${json(after)},"time"`);
  });
  fc.assert(property, options);
});

it('gives the id and sequence that the other outputs give', () => {
  const upTo = (most) =>
    fc.oneof(fc.nat(1300), fc.integer({ min: 0, max: most }), fc.constantFrom(36 ** 5 - 1, 36 ** 5));
  const place = fc.record({
    partition: fc.nat(),
    offset: upTo(2 ** 53 - 1),
    time: upTo(2 ** 37),
    checksum: upTo(2 ** 32 - 1),
  });
  const property = fc.property(place, upTo(1e9 - 1), fc.nat(2e6), (at, index, epoch) => {
    const change = rowChange({ origin: { ...origin, ...at }, index });
    const { id, sequence, source } = JSON.parse(nativeText(change, epoch));
    expect([id, sequence, source.offset]).toEqual([changeId(change), changeSequence(change, epoch), at.offset]);
  });
  fc.assert(property, options);
});
