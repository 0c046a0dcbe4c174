import zlib from 'node:zlib';
import { MAX_MESSAGE_BYTES } from '../../core/limits.js';
import { ZstdBlocks } from './blocks.js';
import { corrupt } from './entropy.js';
import { LittleEndianReader } from './little-endian-reader.js';
import { Output, tooLarge } from './output.js';

const MAGIC = 0xfd2fb528;
/** The lowest four bits of this magic number are free. Such a frame holds no data. */
const SKIPPABLE_MAGIC = 0x184d2a50;
const Flag = { SINGLE_SEGMENT: 0x20, RESERVED: 0x08, CHECKSUM: 0x04 } as const;
const Block = { RAW: 0, REPEATED_BYTE: 1, COMPRESSED: 2 } as const;
const MAX_BLOCK_BYTES = 128 * 1024;

type BlockHeader = { readonly isLast: boolean; readonly kind: number; readonly size: number };

/** Node has a much faster zstd from version 22.15 on. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?(data: Buffer, options: zlib.ZlibOptions): Buffer };

/** Decompresses zstd (RFC 8878). Dictionaries are not supported, since Kafka does not use them. */
export function unzstd(data: Buffer): Buffer {
  try {
    // Some releases of Node take a frame that is cut short, and pass over all that follows the first.
    if (zstdDecompressSync && isOneFrame(data)) return zstdDecompressSync(data, { maxOutputLength: MAX_MESSAGE_BYTES });
  } catch {
    // Our own reader names the fault, in the same words on every version of Node.
  }
  return readFrames(data);
}

function isOneFrame(data: Buffer): boolean {
  const reader = new LittleEndianReader(data);
  if (reader.unsigned(4) !== MAGIC) return false;
  const { hasChecksum } = readHeader(reader);
  for (let block: BlockHeader | undefined; !block?.isLast; ) {
    block = readBlockHeader(reader);
    reader.skip(block.kind === Block.REPEATED_BYTE ? 1 : block.size);
  }
  return reader.remaining === (hasChecksum ? 4 : 0);
}

function readFrames(data: Buffer): Buffer {
  const output = new Output(data.length);
  const reader = new LittleEndianReader(data);
  do {
    const magic = reader.unsigned(4);
    if (magic === MAGIC) readFrame(reader, output);
    else if (magic >>> 4 === SKIPPABLE_MAGIC >>> 4) reader.skip(reader.unsigned(4));
    else throw new Error('it is not a zstd frame');
  } while (reader.remaining > 0);
  return output.written();
}

function readFrame(reader: LittleEndianReader, output: Output): void {
  const start = output.length;
  const { window, claimed, hasChecksum } = readHeader(reader);
  if (Math.max(window, start + (claimed ?? 0)) > MAX_MESSAGE_BYTES) throw tooLarge();
  const maxBlockBytes = Math.min(window, MAX_BLOCK_BYTES);
  const blocks = new ZstdBlocks(output, window, maxBlockBytes);

  for (let block: BlockHeader | undefined; !block?.isLast; ) {
    block = readBlockHeader(reader);
    const { kind, size } = block;
    if (size > (kind === Block.COMPRESSED ? MAX_BLOCK_BYTES : maxBlockBytes)) throw corrupt('too large a block');
    if (kind === Block.RAW) output.append(reader.buffer, reader.skip(size), size);
    else if (kind === Block.REPEATED_BYTE) output.fill(reader.byte(), size);
    else if (kind === Block.COMPRESSED) blocks.read(new LittleEndianReader(reader.take(size)));
    else throw corrupt('a block of an unknown kind');
  }
  if (hasChecksum) reader.skip(4);
  if (claimed !== undefined) output.expectLength(start, claimed);
}

function readBlockHeader(reader: LittleEndianReader): BlockHeader {
  const header = reader.unsigned(3);
  return { isLast: (header & 1) === 1, kind: (header >> 1) & 3, size: header >> 3 };
}

function readHeader(reader: LittleEndianReader): { window: number; claimed?: number; hasChecksum: boolean } {
  const flags = reader.byte();
  if (flags & Flag.RESERVED) throw corrupt('a reserved bit set');
  const window = flags & Flag.SINGLE_SEGMENT ? undefined : reader.byte();
  if (reader.unsigned((1 << (flags & 3)) >> 1) !== 0) throw corrupt('a dictionary');
  const sizeBytes = 1 << (flags >> 6);
  const hasSize = sizeBytes > 1 || window === undefined;
  const claimed = hasSize ? reader.unsigned(sizeBytes) + (sizeBytes === 2 ? 256 : 0) : undefined;
  return {
    window: window === undefined ? (claimed as number) : 2 ** (7 + (window >> 3)) * (8 + (window & 7)),
    claimed,
    hasChecksum: (flags & Flag.CHECKSUM) !== 0,
  };
}
