// Writes text and bytes as JSON strings, spelt as `JSON.stringify` spells them.
import { Kind } from '../../layout';
import { copy, VECTOR_BYTES } from '../bytes';
import { endOutputAt, outputEnd, put, reserve } from '../output';
import { inputEnd, offsetOf } from '../reader';
import { characterSize } from '../utf8';
import { BACKSLASH, byteAt, characterOf, EQUALS, QUOTE, SPACE } from './ascii';

const LARGE_INPUT_BYTES = 4 << 20;
/** A control character is written as in `\u001f`. */
const LONGEST_ESCAPE: usize = 6;
/** For each of the first control characters, this has the letter of its short escape, or `u` if it has none. */
const ESCAPE_LETTERS = 'uuuuuuuubtnufruuuuuuuuuuuuuuuuuu';
const LONG_ESCAPE_LETTER: u32 = 0x75;
const HEX_DIGITS = '0123456789abcdef';
const BASE64_DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** JSON can be six times as long as its text. So the host reads a large message's text straight into strings. */
export function isLargeInput(): bool {
  return offsetOf(inputEnd) > LARGE_INPUT_BYTES;
}

/** Writes ASCII that is known to need no escape. */
export function writeQuoted(from: usize, size: usize): Kind {
  reserve(size + 2);
  put(QUOTE);
  copy(outputEnd, from, size);
  endOutputAt(outputEnd + size);
  put(QUOTE);
  return Kind.ASCII;
}

/** Copies a vector at a time, and searches the same vector for bytes that need more. Invalid UTF-8 is left to the host. */
export function writeString(from: usize, size: usize): Kind {
  if (isLargeInput()) return Kind.HOST;
  reserve(LONGEST_ESCAPE * size + 2);
  put(QUOTE);
  const to = from + size;
  let kind = Kind.ASCII;
  let out = outputEnd;
  for (let at = from; at < to; ) {
    const bytes = v128.load(at);
    v128.store(out, bytes);
    const plain = min(plainCount(bytes), to - at);
    at += plain;
    out += plain;
    if (plain === VECTOR_BYTES || at === to) continue;
    if (byteAt(at) < 0x80) {
      out = writeEscape(out, byteAt(at++));
      kind = Kind.ESCAPED;
      continue;
    }
    do {
      const character = characterSize(at, to);
      if (character === 0) return Kind.HOST;
      store<u32>(out, load<u32>(at));
      at += character;
      out += character;
    } while (at < to && byteAt(at) >= 0x80);
    kind = max(kind, Kind.UTF8);
  }
  endOutputAt(out);
  put(QUOTE);
  return kind;
}

/** Counts the first bytes that are copied as they are. As a signed number, a byte above ASCII is below a space too. */
function plainCount(bytes: v128): usize {
  const isMark = v128.or(i8x16.eq(bytes, i8x16.splat(i8(QUOTE))), i8x16.eq(bytes, i8x16.splat(i8(BACKSLASH))));
  const special = i8x16.bitmask(v128.or(isMark, i8x16.lt_s(bytes, i8x16.splat(i8(SPACE)))));
  return usize(ctz(special | (1 << i32(VECTOR_BYTES))));
}

/** Returns the address after the escape. */
function writeEscape(out: usize, byte: u32): usize {
  const letter = byte < SPACE ? characterOf(ESCAPE_LETTERS, byte) : byte;
  store<u8>(out, BACKSLASH);
  store<u8>(out, letter, 1);
  if (letter !== LONG_ESCAPE_LETTER) return out + 2;
  for (let digit: u32 = 0; digit < 4; digit++) {
    store<u8>(out + usize(digit), characterOf(HEX_DIGITS, (byte >> (12 - 4 * digit)) & 15), 2);
  }
  return out + LONGEST_ESCAPE;
}

export function writeBase64(from: usize, size: usize): Kind {
  if (isLargeInput()) return Kind.HOST;
  reserve(2 * size + 6);
  put(QUOTE);
  for (let at: usize = 0; at < size; at += 3) {
    const count = u32(min(size - at, 3));
    const unused = 32 - 8 * count;
    const bits = (bswap(load<u32>(from + at)) >> unused) << unused;
    put(characterOf(BASE64_DIGITS, bits >> 26));
    put(characterOf(BASE64_DIGITS, (bits >> 20) & 63));
    put(count > 1 ? characterOf(BASE64_DIGITS, (bits >> 14) & 63) : EQUALS);
    put(count > 2 ? characterOf(BASE64_DIGITS, (bits >> 8) & 63) : EQUALS);
  }
  put(QUOTE);
  return Kind.ASCII;
}
