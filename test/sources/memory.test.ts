import { describe, expect, it } from 'vitest';
import { loadFormat } from '../../src/sources/formats.js';
import { sizeCheckFor } from '../../src/sources/memory.js';
import { FORMATS, Source } from '../support/source.js';

const MIB = 2 ** 20;

async function decode(format, { noteMib, memory, isWanted = true, isSql = false }) {
  const source = new Source(format, { fragmentBytes: MIB });
  const records = source.encode([source.insertEvent(1, { note: 'x'.repeat(noteMib * MIB) })]);
  const check = sizeCheckFor(memory, () => isSql);
  const decoder = (await loadFormat(format)).createDecoder(0, undefined, () => isWanted, check);
  return records.map((record, offset) => decoder.read({ ...record, offset })).at(-1).changes.length;
}

describe.each(FORMATS)('a function of 128 MB that reads %s', (format) => {
  it.each([{ noteMib: 6 }, { noteMib: 12, isWanted: false }])('takes %j', async (settings) => {
    expect(await decode(format, { memory: 128, ...settings })).toBe(1);
  });

  it.each([{ noteMib: 6, isSql: true }, { noteMib: 12 }])('refuses %j, and names its memory', async (settings) => {
    await expect(decode(format, { memory: 128, ...settings })).rejects.toMatchObject({
      code: 'MESSAGE_UNDECODABLE',
      message: expect.stringContaining(
        `has ${settings.noteMib}.0 MiB, which does not fit in the function's memory of 128 MB`,
      ),
    });
  });
});

it('stops gathering fragments that it could not join', async () => {
  await expect(decode('tencent-protobuf', { noteMib: 30, memory: 128, isWanted: false })).rejects.toThrow(
    'at least 25.0',
  );
});

it('lets a row of 64 MiB through to a mirror under the default memory', () => {
  expect(() => sizeCheckFor(1024, () => true)(64.1 * MIB, {}, {})).not.toThrow();
});
