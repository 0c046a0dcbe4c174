import { viewOf, Words } from './words.js';

const MAX_BYTES = 256;
const SLOTS = 1024;
const EVICT_EVERY = 256;
let misses = 0;
const seen = new Array<{ readonly bytes: Words; readonly text: string } | undefined>(SLOTS).fill(undefined);

/**
 * Decodes UTF-8 that recurs in many messages, such as a table's name. Comparing bytes is much faster than making a new
 * string. Returns undefined if the text is long or may be invalid. `view` must be `viewOf(buffer)`.
 */
export function recurringText(buffer: Buffer, from: number, to: number, view = viewOf(buffer)): string | undefined {
  const length = to - from;
  if (length === 0) return '';
  if (length > MAX_BYTES) return undefined;
  // Similar names mostly differ at the end.
  let hash = 31 * length + (buffer[from + (length >> 1)] as number);
  for (let at = Math.max(from, to - 3); at < to; at++) hash = 37 * hash + (buffer[at] as number);
  const slot = hash % SLOTS;
  const known = seen[slot];
  if (known?.bytes.length === length && known.bytes.areAt(view, buffer.byteOffset + from)) return known.text;

  const text = buffer.toString('utf8', from, to);
  if (text.includes('\ufffd')) return undefined;
  // Replacing the entry is rare, or two names that share a slot would replace each other all the time.
  if (!known || ++misses % EVICT_EVERY === 0) seen[slot] = { bytes: new Words(buffer.subarray(from, to)), text };
  return text;
}
