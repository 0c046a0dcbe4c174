import { BackwardBits, codedWeights, corrupt, HuffmanTable, plainWeights, StateTable } from './entropy.js';
import { LittleEndianReader } from './little-endian-reader.js';
import type { Output } from './output.js';

const Literals = { RAW: 0, REPEATED_BYTE: 1, NEW_TREE: 2 } as const;
const Mode = { STANDARD: 0, ONE_SYMBOL: 1, DESCRIBED: 2 } as const;

/**
 * Describes how one of a sequence's three numbers is coded: a symbol selects a base, and extra bits are added to it.
 */
interface Code {
  readonly maxAccuracy: number;
  readonly standard: StateTable;
  readonly extraBits: readonly number[];
  readonly bases: readonly number[];
}

function code(first: number, extraBits: number[], maxAccuracy: number, standard: StateTable): Code {
  const bases = [first];
  for (const bits of extraBits) bases.push((bases.at(-1) as number) + 2 ** bits);
  return { maxAccuracy, standard, extraBits, bases };
}

const times = (count: number, value: number): number[] => Array(count).fill(value);
const range = (first: number, last: number): number[] => Array.from({ length: last - first + 1 }, (_, i) => first + i);

// The figures are those of RFC 8878, section 3.1.1.3.2.
const LITERAL_COUNT = code(
  0,
  [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, ...range(6, 16)],
  9,
  new StateTable(6, [4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)]),
);
const OFFSET = code(1, range(0, 31), 8, new StateTable(5, [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)]));
const MATCH_LENGTH = code(
  3,
  [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, ...range(7, 16)],
  9,
  new StateTable(6, [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)]),
);

/** Reads the compressed blocks of one frame. A block may reuse the tables and distances of those before it. */
export class ZstdBlocks {
  private tree: HuffmanTable | undefined;
  private readonly tables = new Map<Code, StateTable>();
  private readonly distances: [number, number, number] = [1, 4, 8];
  private readonly start: number;

  constructor(
    private readonly output: Output,
    private readonly window: number,
    private readonly maxBlockBytes: number,
  ) {
    this.start = output.length;
  }

  read(block: LittleEndianReader): void {
    const { output } = this;
    const end = output.length + this.maxBlockBytes;
    const literals = this.readLiterals(block);
    const first = block.byte();
    const count = first < 128 ? first : first < 255 ? (first - 128) * 256 + block.byte() : block.unsigned(2) + 0x7f00;
    const used = count > 0 ? this.runSequences(block, count, literals, end) : 0;
    output.append(literals, used, literals.length - used);
    if (block.remaining > 0 || output.length > end) throw corrupt('a block of a false length');
  }

  private readLiterals(block: LittleEndianReader): Buffer {
    const first = block.byte();
    const kind = first & 3;
    const form = (first >> 2) & 3;
    if (kind <= Literals.REPEATED_BYTE) {
      const count = this.checked(form & 1 ? (first >> 4) + block.unsigned(form === 1 ? 1 : 2) * 16 : first >> 3);
      return kind === Literals.RAW ? block.take(count) : Buffer.alloc(count, block.byte());
    }

    const headerBytes = Math.max(form, 1) + 1;
    const sizes = (first >> 4) + block.unsigned(headerBytes) * 16;
    const scale = 2 ** (4 * headerBytes + 2);
    const literals = Buffer.allocUnsafe(this.checked(sizes % scale));
    const coded = new LittleEndianReader(block.take(Math.floor(sizes / scale)));
    if (kind === Literals.NEW_TREE) {
      const size = coded.byte();
      const weights =
        size < 128 ? codedWeights(new LittleEndianReader(coded.take(size))) : plainWeights(coded, size - 127);
      this.tree = new HuffmanTable(weights);
    }
    if (!this.tree) throw corrupt('no tree to reuse');

    const leadingStreams = form === 0 ? [] : [coded.unsigned(2), coded.unsigned(2), coded.unsigned(2)];
    const quarter = Math.ceil(literals.length / 4);
    if (leadingStreams.length * quarter > literals.length) throw corrupt('too few literals for four streams');
    for (const [i, bytes] of leadingStreams.entries()) {
      this.tree.decode(coded.take(bytes), literals.subarray(i * quarter, (i + 1) * quarter));
    }
    this.tree.decode(coded.take(coded.remaining), literals.subarray(leadingStreams.length * quarter));
    return literals;
  }

  private checked(literalCount: number): number {
    if (literalCount > this.maxBlockBytes) throw corrupt('a block of a false length');
    return literalCount;
  }

  /** Each sequence appends some literals and then repeats earlier bytes. Returns how many literals were used. */
  private runSequences(block: LittleEndianReader, count: number, literals: Buffer, end: number): number {
    const { output } = this;
    const modes = block.byte();
    if (modes & 3) throw corrupt('a reserved bit set');
    const counts = this.readTable(block, LITERAL_COUNT, modes >> 6);
    const offsets = this.readTable(block, OFFSET, (modes >> 4) & 3);
    const lengths = this.readTable(block, MATCH_LENGTH, (modes >> 2) & 3);
    const bits = new BackwardBits(block.take(block.remaining));
    const number = ({ bases, extraBits }: Code, symbol: number): number =>
      (bases[symbol] as number) + bits.read(extraBits[symbol] as number);

    let countState = bits.read(counts.accuracy);
    let offsetState = bits.read(offsets.accuracy);
    let lengthState = bits.read(lengths.accuracy);
    let used = 0;
    for (let left = count; left > 0; left--) {
      const offset = number(OFFSET, offsets.symbol(offsetState));
      const matchLength = number(MATCH_LENGTH, lengths.symbol(lengthState));
      const literalCount = number(LITERAL_COUNT, counts.symbol(countState));
      if (output.length + literalCount + matchLength > end) throw corrupt('a block of a false length');
      output.append(literals, used, literalCount);
      used += literalCount;
      output.repeat(
        this.distance(offset, literalCount),
        matchLength,
        Math.max(this.start, output.length - this.window),
      );
      if (left === 1) break;
      countState = counts.next(countState, bits);
      lengthState = lengths.next(lengthState, bits);
      offsetState = offsets.next(offsetState, bits);
    }
    bits.expectEnd();
    return used;
  }

  private readTable(block: LittleEndianReader, code: Code, mode: number): StateTable {
    const maxSymbol = code.extraBits.length - 1;
    if (mode === Mode.STANDARD) this.tables.set(code, code.standard);
    if (mode === Mode.DESCRIBED) this.tables.set(code, StateTable.read(block, code.maxAccuracy, maxSymbol));
    if (mode === Mode.ONE_SYMBOL) {
      const symbol = block.byte();
      if (symbol > maxSymbol) throw corrupt('an unknown symbol');
      this.tables.set(code, new StateTable(0, [...times(symbol, 0), 1]));
    }
    const table = this.tables.get(code);
    if (!table) throw corrupt('no table to reuse');
    return table;
  }

  /** Offsets 1 to 3 select a recent distance. In a sequence without literals, they start at the second most recent. */
  private distance(offset: number, literalCount: number): number {
    const { distances } = this;
    const recent = offset > 3 ? undefined : offset - (literalCount > 0 ? 1 : 0);
    if (recent === 0) return distances[0];
    const distance =
      recent === undefined ? offset - 3 : recent === 3 ? distances[0] - 1 : (distances[recent] as number);
    if (recent !== 1) distances[2] = distances[1];
    distances[1] = distances[0];
    distances[0] = distance;
    return distance;
  }
}
