// These functions work on vectors of 16 bytes. They may load up to 15 bytes past a value, and never use those.

export const VECTOR_BYTES: usize = 16;

/** It may write up to 15 bytes past the end of the copy. The two places may not lie within 16 bytes of each other. */
export function copy(target: usize, source: usize, size: usize): void {
  for (let at: usize = 0; at < size; at += VECTOR_BYTES) v128.store(target + at, v128.load(source + at));
}

/** It may clear up to 15 bytes more. */
export function clear(target: usize, size: usize): void {
  for (let at: usize = 0; at < size; at += VECTOR_BYTES) v128.store(target + at, i8x16.splat(0));
}

export function areEqual(first: usize, second: usize, size: usize): bool {
  for (let at: usize = 0; at < size; at += VECTOR_BYTES) {
    const differences = i8x16.bitmask(i8x16.ne(v128.load(first + at), v128.load(second + at)));
    if (differences !== 0) return at + usize(ctz(differences)) >= size;
  }
  return true;
}

/** Tells whether the bytes spell this ASCII text. */
export function isText(from: usize, size: usize, text: string): bool {
  if (size !== usize(text.length)) return false;
  // A string has two bytes for each character, so each half of a vector takes eight characters.
  const characters = changetype<usize>(text);
  for (let at: usize = 0; at < size; at += VECTOR_BYTES) {
    const spelt = i8x16.narrow_i16x8_u(v128.load(characters + 2 * at), v128.load(characters + 2 * at, 16));
    const differences = i8x16.bitmask(i8x16.ne(v128.load(from + at), spelt));
    if (differences !== 0) return at + usize(ctz(differences)) >= size;
  }
  return true;
}
