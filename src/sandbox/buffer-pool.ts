const BLOCK_BYTES = 128 * 1024;

/**
 * Copies the values that a log keeps into shared buffers. In Node's own pool, each would keep dead buffers in memory.
 */
export class BufferPool {
  private free = Buffer.alloc(0);

  copy(bytes: Uint8Array): Buffer {
    if (bytes.length > BLOCK_BYTES / 8) return Buffer.from(bytes);
    if (bytes.length > this.free.length) this.free = Buffer.allocUnsafeSlow(BLOCK_BYTES);
    const copy = this.free.subarray(0, bytes.length);
    copy.set(bytes);
    this.free = this.free.subarray(bytes.length);
    return copy;
  }
}
