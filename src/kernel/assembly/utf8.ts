import { Refusal } from '../layout';
import { VECTOR_BYTES } from './bytes';
import { stop } from './reader';

function isContinuation(at: usize): bool {
  return (load<u8>(at) & 0xc0) === 0x80;
}

/**
 * Returns the size of the character that begins with a byte above ASCII, or 0 if it is not valid UTF-8. The ranges of the
 * second byte rule out overlong forms, surrogates and numbers beyond Unicode.
 */
export function characterSize(at: usize, to: usize): usize {
  const first = u32(load<u8>(at));
  const size: usize = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || size > to - at) return 0;
  const second = u32(load<u8>(at, 1));
  const lowest: u32 = first === 0xe0 ? 0xa0 : first === 0xf0 ? 0x90 : 0x80;
  const highest: u32 = first === 0xed ? 0x9f : first === 0xf4 ? 0x8f : 0xbf;
  if (second < lowest || second > highest) return 0;
  return (size < 3 || isContinuation(at + 2)) && (size < 4 || isContinuation(at + 3)) ? size : 0;
}

export function requireUtf8(from: usize, to: usize): void {
  for (let at = from; at < to; ) {
    const aboveAscii = i8x16.bitmask(v128.load(at));
    at += aboveAscii === 0 ? VECTOR_BYTES : usize(ctz(aboveAscii));
    if (aboveAscii === 0 || at >= to) continue;
    const size = characterSize(at, to);
    if (size === 0) stop(Refusal.BAD_UTF8);
    at += size;
  }
}
