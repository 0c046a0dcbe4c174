import type { KafkaRecord } from '../../core/broker.js';
import type { RelayError } from '../../core/errors.js';
import type { Bookmark } from '../../core/format.js';
import type { DecodedRecord, DecodedRecords } from './decoded-records.js';

/** Says where reading goes on. It holds the offset of the next record, and the decoder's state before that record. */
export type ReadOffset = { readonly offset: number; readonly bookmark?: Bookmark };

type ChunkParts = Omit<Chunk, 'records' | 'bytes' | 'with'>;

/** Holds consecutive records of a partition, with their messages. */
export class Chunk {
  readonly from: ReadOffset;
  readonly to: ReadOffset;
  /** The chunk has the records of `decoded` from `first` to just before `last`. */
  readonly decoded: DecodedRecords;
  readonly first: number;
  readonly last: number;
  /** The log ended at this offset when the chunk was fetched. */
  readonly end: number;
  /** That fetch was sent at this time, in Unix milliseconds. It is 0 unless the reader fetches ahead. */
  readonly checkedAt: number;
  /** This error halts every reader at `to`. If a record has caused it, that one is at `last` in `decoded`, with no message. */
  readonly halt: { readonly error: RelayError; readonly record: KafkaRecord | undefined } | undefined;
  #records: readonly DecodedRecord[] | undefined;

  constructor(parts: ChunkParts) {
    this.from = parts.from;
    this.to = parts.to;
    this.decoded = parts.decoded;
    this.first = parts.first;
    this.last = parts.last;
    this.end = parts.end;
    this.checkedAt = parts.checkedAt;
    this.halt = parts.halt;
  }

  /** Makes objects for all the records. That is slow, so a sink's changes mostly go without it. */
  get records(): readonly DecodedRecord[] {
    this.#records ??= this.decoded.between(this.first, this.last);
    return this.#records;
  }

  get bytes(): number {
    return this.decoded.bytesBetween(this.first, this.last);
  }

  with(parts: Partial<ChunkParts>): Chunk {
    return new Chunk({ ...(this as ChunkParts), ...parts });
  }
}

export function isAtEnd({ to, end, halt }: Chunk): boolean {
  return !halt && to.offset >= end;
}

/** Returns the oldest offset that is still needed. For an unfinished message, that is its first fragment. */
export function readFrom({ offset, bookmark }: ReadOffset): number {
  return bookmark?.from ?? offset;
}

export function isSameBookmark(a: Bookmark | undefined, b: Bookmark | undefined): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}
