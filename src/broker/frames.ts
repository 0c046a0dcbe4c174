import { MAX_MESSAGE_BYTES } from '../core/limits.js';
import { takeMemory } from '../core/memory-pool.js';

const LENGTH_BYTES = 4;
const SCRATCH_BYTES = 16 * 1024;

/**
 * Splits what a socket reads into replies, each of which begins with its length. The socket reads a long reply straight
 * into that reply's own buffer, so it is never joined from pieces. No two replies share memory.
 */
export class FrameReader {
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  /** This many bytes of the next length are at the start of `scratch`. */
  private kept = 0;
  private frame: Buffer | undefined;
  private filled = 0;

  constructor(
    private readonly onFrame: (frame: Buffer) => void,
    /** Nothing more can be read after this is called. */
    private readonly onBadLength: (length: number) => void,
  ) {}

  /** Returns where the socket must put the next bytes. */
  readonly target = (): Buffer => (this.frame ? this.frame.subarray(this.filled) : this.scratch.subarray(this.kept));

  /** Is called when the socket has put this many bytes into `target`. Answers whether it should read on. */
  readonly take = (count: number): boolean => {
    if (this.frame) {
      this.filled += count;
      this.passIfWhole(this.frame);
      return true;
    }
    const { scratch } = this;
    const end = this.kept + count;
    let at = 0;
    while (end - at >= LENGTH_BYTES) {
      const length = scratch.readInt32BE(at);
      if (length < 0 || LENGTH_BYTES + length > MAX_MESSAGE_BYTES) {
        this.onBadLength(length);
        return false;
      }
      this.frame = Buffer.from(takeMemory(LENGTH_BYTES + length), 0, LENGTH_BYTES + length);
      this.filled = scratch.copy(this.frame, 0, at, end);
      at += this.filled;
      this.passIfWhole(this.frame);
    }
    this.kept = scratch.copy(scratch, 0, at, end);
    return true;
  };

  private passIfWhole(frame: Buffer): void {
    if (this.filled < frame.length) return;
    this.frame = undefined;
    this.onFrame(frame);
  }
}
