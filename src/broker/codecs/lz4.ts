import { LittleEndianReader } from './little-endian-reader.js';
import { Output } from './output.js';

const MAGIC = 0x184d2204;
const Flag = { INDEPENDENT: 0x20, BLOCK_CHECKSUM: 0x10, CONTENT_SIZE: 0x08, CONTENT_CHECKSUM: 0x04 } as const;
/** The mask covers the two version bits, a reserved bit and the dictionary bit. */
const FIXED_FLAGS = { mask: 0xc3, value: 0x40 } as const;
const STORED = 2 ** 31;
const SHORTEST_MATCH = 4;

export function unlz4(data: Buffer): Buffer {
  const output = new Output(data.length);
  const reader = new LittleEndianReader(data);
  do if (reader.opensFrame(MAGIC, 'an LZ4')) readFrame(reader, output);
  while (reader.remaining > 0);
  return output.written();
}

function readFrame(reader: LittleEndianReader, output: Output): void {
  const start = output.length;
  const flags = reader.byte();
  if ((flags & FIXED_FLAGS.mask) !== FIXED_FLAGS.value) throw new Error('its LZ4 frame is of an unknown kind');
  const maxBlockBytes = 2 ** (8 + 2 * ((reader.byte() >> 4) & 7));
  const claimed = flags & Flag.CONTENT_SIZE ? reader.unsigned(8) : 0;
  reader.skip(1); // the header's checksum, which old Kafka clients got wrong

  for (let header = reader.unsigned(4); header !== 0; header = reader.unsigned(4)) {
    const block = reader.take(header % STORED);
    const end = output.length + maxBlockBytes;
    if (header >= STORED) output.append(block, 0, block.length);
    else readBlock(new LittleEndianReader(block), output, flags & Flag.INDEPENDENT ? output.length : start);
    if (output.length > end) throw new Error('an LZ4 block is larger than its frame allows');
    if (flags & Flag.BLOCK_CHECKSUM) reader.skip(4);
  }
  if (flags & Flag.CONTENT_CHECKSUM) reader.skip(4);
  // A size of 0 means that the size is unknown.
  if (claimed > 0) output.expectLength(start, claimed);
}

function readBlock(block: LittleEndianReader, output: Output, floor: number): void {
  for (;;) {
    const token = block.byte();
    const literals = readCount(block, token >> 4);
    output.append(block.buffer, block.skip(literals), literals);
    if (block.remaining === 0) return;
    const distance = block.byte() + block.byte() * 256;
    output.repeat(distance, readCount(block, token & 15) + SHORTEST_MATCH, floor);
  }
}

function readCount(block: LittleEndianReader, nibble: number): number {
  let count = nibble;
  for (let hasMore = nibble === 15; hasMore; ) {
    const byte = block.byte();
    count += byte;
    hasMore = byte === 255;
  }
  return count;
}
