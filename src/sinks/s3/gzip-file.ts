// Builds one gzip member from pieces that are compressed separately. Joining whole members would be simpler, but some
// readers silently stop after the first. A zlib stream for each open file would cost 256 KB of memory.
import { createHash } from 'node:crypto';
import { constants, deflateRawSync } from 'node:zlib';
import { crc32 } from '../../kernel/checksum.js';

const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
const LAST_BLOCK = Buffer.from([3, 0]);
/** A sync flush ends on a byte boundary, in a block that is not the last, so another piece can follow. */
const PIECE = { level: 4, finishFlush: constants.Z_SYNC_FLUSH };

export class GzipFile {
  private readonly pieces: Buffer[] = [HEADER];
  private readonly hash = createHash('sha256');
  private text = '';
  private crc = 0;
  private size = 0;

  /** The line must have at least three characters, because `pack` needs four bytes. */
  add(line: string): void {
    this.text += `${line}\n`;
  }

  /** Compresses the lines that were added since the last time, and returns their compressed size. */
  pack(): number {
    if (!this.text) return 0;
    const bytes = Buffer.from(this.text);
    // The piece is copied, since zlib returns a view of a 16 KB buffer.
    const piece = Buffer.from(deflateRawSync(bytes, PIECE));
    this.pieces.push(piece);
    this.hash.update(bytes);
    this.size += bytes.length;
    // XOR-ing the previous CRC into the next four bytes continues that CRC.
    bytes.writeInt32LE(bytes.readInt32LE(0) ^ this.crc, 0);
    this.crc = crc32(bytes);
    this.text = '';
    return piece.length;
  }

  /** `hash` depends only on the text, not on how it was split into pieces. */
  finish(): { body: Buffer; hash: string } {
    this.pack();
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(this.crc, 0);
    trailer.writeUInt32LE(this.size >>> 0, 4);
    return { body: Buffer.concat([...this.pieces, LAST_BLOCK, trailer]), hash: this.hash.digest('hex').slice(0, 24) };
  }
}
