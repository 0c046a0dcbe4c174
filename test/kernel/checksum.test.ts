import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import referenceCrc32c from 'kafkajs/src/protocol/recordBatch/crc32C/index.js';
import { expect, it } from 'vitest';
import { crc32, crc32c } from '../../src/kernel/checksum.js';

const noise = (size) => createHash('shake256', { outputLength: size }).update('seed').digest();
const around = (size) => Array.from({ length: 35 }, (_, i) => size - 17 + i);

it.each([
  ['zeros', Buffer.alloc(32), 0x8a9136aa],
  ['ones', Buffer.alloc(32, 0xff), 0x62a8ab43],
  ['rising bytes', Buffer.from(Array.from({ length: 32 }, (_, i) => i)), 0x46dd794e],
])('gives the CRC-32C that RFC 3720 lists for 32 %s', (_name, bytes, expected) => {
  expect(crc32c(bytes)).toBe(expected);
});

it('agrees with kafkajs on both sides of each size at which the method changes', () => {
  const bytes = noise(1_100_000);
  for (const size of [...around(17), ...around(400), ...around(8192), 524_287, 524_288, 524_289, bytes.length]) {
    const input = bytes.subarray(0, size);
    expect(crc32c(input), `${size} bytes`).toBe(referenceCrc32c(input));
  }
});

it.each([0, 1, 9, 600_000])('gives the CRC-32 that gzip stores for %i bytes', (size) => {
  const file = gzipSync(noise(size));
  expect(crc32(noise(size))).toBe(file.readUInt32LE(file.length - 8));
});
