export const TAB: u32 = 0x09;
export const LINE_FEED: u32 = 0x0a;
export const SPACE: u32 = 0x20;
export const QUOTE: u32 = 0x22;
export const PLUS: u32 = 0x2b;
export const DASH: u32 = 0x2d;
export const POINT: u32 = 0x2e;
export const ZERO: u32 = 0x30;
export const COLON: u32 = 0x3a;
export const EQUALS: u32 = 0x3d;
export const CAPITAL_T: u32 = 0x54;
export const CAPITAL_Z: u32 = 0x5a;
export const BACKSLASH: u32 = 0x5c;

export function byteAt(at: usize): u32 {
  return load<u8>(at);
}

/** Returns one character of an ASCII text. */
export function characterOf(text: string, index: u32): u32 {
  return load<u16>(changetype<usize>(text) + 2 * usize(index));
}

/** Returns where the digits that begin at `from` end. */
export function digitsEnd(from: usize, to: usize): usize {
  let at = from;
  while (at < to && byteAt(at) - ZERO < 10) at++;
  return at;
}

/** Returns the value of up to 19 digits. */
export function numberAt(from: usize, to: usize): u64 {
  let value: u64 = 0;
  for (let at = from; at < to; at++) value = 10 * value + u64(byteAt(at) - ZERO);
  return value;
}
