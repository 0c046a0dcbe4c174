import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FrameReader } from '../../src/broker/frames.js';

const framed = (size, fill) => {
  const frame = Buffer.alloc(4 + size, fill + 1);
  frame.writeInt32BE(size);
  return frame;
};

it('finds the same replies wherever the reads of the socket end', () => {
  const size = fc.oneof(fc.nat(9), fc.nat(40_000));
  const reads = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 70_000 })), {
    maxLength: 50,
  });
  const property = fc.property(fc.array(size), reads, (sizes, counts) => {
    const sent = sizes.map(framed);
    const found = [];
    const reader = new FrameReader((frame) => found.push(frame), expect.unreachable);
    for (let rest = Buffer.concat(sent); rest.length > 0; ) {
      const count = rest.copy(reader.target(), 0, 0, counts.shift());
      rest = rest.subarray(count);
      reader.take(count);
    }
    expect(found.map((frame) => frame.toString('latin1'))).toEqual(sent.map((frame) => frame.toString('latin1')));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it.each([
  ['ffffffff', -1],
  ['10000000', 2 ** 28],
])('stops at the length %s, after the reply before it', (hex, length) => {
  const calls = [];
  const reader = new FrameReader(
    (frame) => calls.push(frame.length),
    (bad) => calls.push(bad),
  );
  expect(reader.take(reader.target().write(`00000001aa${hex}bb`, 'hex'))).toBe(false);
  expect(calls).toEqual([5, length]);
});
