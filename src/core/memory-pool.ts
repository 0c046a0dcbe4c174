// V8 frees a buffer long after its last use, so a steady stream of new ones would hold tens of megabytes that are not in the
// processor's cache. Giving a buffer back is optional: one that is not given back is collected as any other.

/** Smaller buffers are cheap enough to make, and larger ones are rare. */
const SMALLEST_BYTES = 16 * 1024;
const LARGEST_BYTES = 8 * 2 ** 20;
const MOST_FREE_BYTES = 24 * 2 ** 20;

const free = new Map<number, ArrayBuffer[]>();
let freeBytes = 0;

/** Rounds up by less than a half, so that buffers of about one size can stand in for each other. */
function roundedUp(size: number): number {
  const step = 2 ** (30 - Math.clz32(size));
  return Math.ceil(size / step) * step;
}

function isPooled(size: number): boolean {
  return size >= SMALLEST_BYTES && size <= LARGEST_BYTES;
}

/** Returns at least this many bytes, which hold whatever was there before. */
export function takeMemory(size: number): ArrayBuffer {
  const pooledSize = isPooled(size) ? roundedUp(size) : size;
  const memory = free.get(pooledSize)?.pop();
  if (memory) freeBytes -= pooledSize;
  return memory ?? (Buffer.allocUnsafeSlow(pooledSize).buffer as ArrayBuffer);
}

/** Takes back what `takeMemory` has given. Every view of it becomes empty, so that none can show other data later. */
export function giveBack(memory: ArrayBufferLike): void {
  const size = memory.byteLength;
  if (!isPooled(size) || size !== roundedUp(size)) return;
  if (freeBytes + size > MOST_FREE_BYTES) {
    // The sizes that are in use may have changed.
    free.clear();
    freeBytes = 0;
  }
  const list = free.get(size) ?? [];
  list.push(structuredClone(memory as ArrayBuffer, { transfer: [memory as ArrayBuffer] }));
  free.set(size, list);
  freeBytes += size;
}

/** Holds memory of the pool. Using it after `recycle` throws. */
export interface Recyclable {
  recycle(): void;
}
