// Decodes the two entropy codes of zstd (RFC 8878, section 4): finite state entropy and Huffman.
import type { LittleEndianReader } from './little-endian-reader.js';

const MAX_HUFFMAN_BITS = 11;
const MAX_WEIGHTS = 255;

export function corrupt(part: string): Error {
  return new Error(`its zstd data has ${part}`);
}

function highestBit(value: number): number {
  return 31 - Math.clz32(value);
}

/** Reads up to 24 bits, starting at bit `position`. Bits outside the buffer read as 0. */
function bitsAt(bytes: Buffer, position: number, count: number): number {
  if (position < 0) return count + position > 0 ? bitsAt(bytes, 0, count + position) << -position : 0;
  const at = position >> 3;
  const word =
    (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16) | ((bytes[at + 3] ?? 0) << 24);
  return (word >>> (position & 7)) & ((1 << count) - 1);
}

/** Reads from the last set bit towards the first byte. */
export class BackwardBits {
  /** This becomes negative when more bits have been read than the stream has. */
  left: number;

  constructor(private readonly bytes: Buffer) {
    const last = bytes[bytes.length - 1];
    if (!last) throw corrupt('a stream without an end mark');
    this.left = (bytes.length - 1) * 8 + highestBit(last);
  }

  peek(count: number): number {
    return bitsAt(this.bytes, this.left - count, count);
  }

  read(count: number): number {
    if (count > 24) return this.read(count - 16) * 65_536 + this.read(16);
    this.left -= count;
    return bitsAt(this.bytes, this.left, count);
  }

  expectEnd(): void {
    if (this.left !== 0) throw corrupt('a stream of a false length');
  }
}

/** A state stands for a symbol, and says how many bits choose the next state. */
export class StateTable {
  private readonly symbols: Uint8Array;
  private readonly widths: Uint8Array;
  private readonly bases: Uint16Array;

  /** `shares` add up to 2^accuracy. A share of -1 counts as 1, and marks a symbol that is even rarer. */
  constructor(
    readonly accuracy: number,
    shares: readonly number[],
  ) {
    const size = 1 << accuracy;
    this.symbols = new Uint8Array(size);
    this.widths = new Uint8Array(size);
    this.bases = new Uint16Array(size);

    let common = size;
    for (const [symbol, share] of shares.entries()) if (share < 0) this.symbols[--common] = symbol;
    const step = (size >> 1) + (size >> 3) + 3;
    let place = 0;
    for (const [symbol, share] of shares.entries()) {
      for (let i = 0; i < share; i++) {
        this.symbols[place] = symbol;
        do place = (place + step) & (size - 1);
        while (place >= common);
      }
    }

    const ranks = shares.map(Math.abs);
    for (let state = 0; state < size; state++) {
      const rank = (ranks[this.symbol(state)] as number)++;
      const width = accuracy - highestBit(rank);
      this.widths[state] = width;
      this.bases[state] = (rank << width) - size;
    }
  }

  static read(reader: LittleEndianReader, maxAccuracy: number, maxSymbol: number): StateTable {
    const bytes = reader.buffer.subarray(reader.position);
    const accuracy = 5 + bitsAt(bytes, 0, 4);
    if (accuracy > maxAccuracy) throw corrupt('too large a table');
    const shares: number[] = [];
    let position = 4;
    for (let left = 1 << accuracy; left > 0; ) {
      // The smallest values take one bit less.
      const width = highestBit(left + 1);
      const short = (2 << width) - 2 - left;
      let value = bitsAt(bytes, position, width);
      position += width;
      if (value >= short && bitsAt(bytes, position++, 1) === 1) value += (1 << width) - short;
      shares.push(value - 1);
      left -= Math.abs(value - 1);
      for (let zeros = value === 1 ? 3 : 0; zeros === 3 && shares.length <= maxSymbol; position += 2) {
        zeros = bitsAt(bytes, position, 2);
        for (let i = 0; i < zeros; i++) shares.push(0);
      }
      if (shares.length > maxSymbol + 1) throw corrupt('a table with too many symbols');
    }
    reader.skip(Math.ceil(position / 8));
    return new StateTable(accuracy, shares);
  }

  symbol(state: number): number {
    return this.symbols[state] as number;
  }

  next(state: number, bits: BackwardBits): number {
    return (this.bases[state] as number) + bits.read(this.widths[state] as number);
  }
}

export class HuffmanTable {
  private readonly maxBits: number;
  /** The index is the next `maxBits` bits. The low byte is the symbol, and the high byte is the length of its code. */
  private readonly codes: Uint16Array;

  /** `weights` lacks the last symbol's weight, which is the value that completes the tree. */
  constructor(weights: number[]) {
    const total = weights.reduce((sum, weight) => sum + ((1 << weight) >> 1), 0);
    this.maxBits = highestBit(total) + 1;
    const rest = (1 << this.maxBits) - total;
    if (total === 0 || this.maxBits > MAX_HUFFMAN_BITS || (rest & (rest - 1)) !== 0) throw corrupt('a false tree');
    weights.push(highestBit(rest) + 1);

    this.codes = new Uint16Array(1 << this.maxBits);
    let place = 0;
    for (let weight = 1; weight <= this.maxBits; weight++) {
      for (let symbol = weights.indexOf(weight); symbol >= 0; symbol = weights.indexOf(weight, symbol + 1)) {
        const end = place + (1 << (weight - 1));
        this.codes.fill(((this.maxBits + 1 - weight) << 8) | symbol, place, end);
        place = end;
      }
    }
  }

  decode(stream: Buffer, into: Buffer): void {
    const bits = new BackwardBits(stream);
    for (let i = 0; i < into.length; i++) {
      const code = this.codes[bits.peek(this.maxBits)] as number;
      into[i] = code & 0xff;
      bits.left -= code >> 8;
    }
    bits.expectEnd();
  }
}

/** Each weight takes four bits. */
export function plainWeights(reader: LittleEndianReader, count: number): number[] {
  const bytes = reader.take(Math.ceil(count / 2));
  return Array.from({ length: count }, (_, i) => ((bytes[i >> 1] as number) >> (i & 1 ? 0 : 4)) & 15);
}

/** Two states take turns until the bits run out. */
export function codedWeights(reader: LittleEndianReader): number[] {
  const table = StateTable.read(reader, 6, MAX_HUFFMAN_BITS);
  const bits = new BackwardBits(reader.take(reader.remaining));
  const weights: number[] = [];
  let [state, other] = [bits.read(table.accuracy), bits.read(table.accuracy)];
  if (bits.left < 0) throw corrupt('a false tree');
  while (bits.left >= 0) {
    if (weights.push(table.symbol(state)) === MAX_WEIGHTS) throw corrupt('a false tree');
    [state, other] = [other, table.next(state, bits)];
  }
  weights.push(table.symbol(state));
  return weights;
}
