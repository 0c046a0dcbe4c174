import type { CellRow } from './cell-row.js';
import { type Calls, instantiate, MOST_KEPT_BYTES, PAGE_BYTES } from './instance.js';
import { MEMBERS_AT, ROWS_AT, TEXT_AT, WORDS_AT, Word } from './layout.js';
import type { Slab } from './row-store.js';

/** A vector or a double that is stored at the very end needs this much more room. */
const SLACK_BYTES = 32;
/** Rows are mostly written in their order, so this much of a slab is copied in at a time. */
const WINDOW_BYTES = 16 * 1024;

/** Holds output while it is written. It is the memory of a kernel instance, so that the kernel can add to it. */
export class TextMemory {
  length = 0;
  /** These two are views of the text. They are replaced whenever the memory grows. */
  bytes!: Buffer;
  protected view!: DataView;
  protected calls!: Calls;
  /** The kernel has stopped before this member of the list. */
  nextMember = 0;
  private capacity = 0;
  private memory!: Uint8Array;
  private words!: Int32Array;
  private members: Uint8Array | undefined;
  /** This part of the slab is in the memory. */
  private slab: Slab | undefined;
  private slabFrom = 0;
  private slabTo = 0;

  constructor() {
    this.start();
  }

  /** Drops all that was written after this length. */
  truncate(length: number): void {
    this.length = length;
    if (length === 0 && this.capacity > MOST_KEPT_BYTES) this.start();
  }

  /** Returns the text as bytes that later writing does not change, provided that `truncate(0)` follows. */
  copyOut(spare: Buffer | undefined): Buffer {
    const { bytes, length } = this;
    // So large a memory is about to be replaced, and need not be copied.
    if (this.capacity > MOST_KEPT_BYTES) return bytes.subarray(0, length);
    const target = spare && spare.length >= length ? spare : Buffer.allocUnsafeSlow(length);
    return target.subarray(0, bytes.copy(target, 0, 0, length));
  }

  /** Copies in a row and a list of members for `writeMembers`. Answers false if either is too large. */
  load(row: CellRow, members: Uint8Array): boolean {
    const { slab, at, size } = row;
    if (size > TEXT_AT - ROWS_AT - SLACK_BYTES || members.length > ROWS_AT - MEMBERS_AT) return false;
    if (members !== this.members) {
      this.memory.set(members, MEMBERS_AT);
      this.members = members;
    }
    if (slab !== this.slab || at < this.slabFrom || at + size > this.slabTo) {
      this.slab = slab;
      this.slabFrom = at;
      this.slabTo = Math.min(slab.used, at + Math.max(size, WINDOW_BYTES));
      slab.bytes.copy(this.memory, ROWS_AT, at, this.slabTo);
    }
    return true;
  }

  /**
   * Has the kernel write members of the loaded list, and sets `nextMember`. `image` is the image's first entry. Cells are
   * left out that are the same in the image whose first entry is `unless`, if that is not 0.
   */
  writeMembers(row: CellRow, image: number, unless: number, first: number, end: number): void {
    // An entry takes more room than any form adds to its cell.
    this.reserve((this.members as Uint8Array).length + row.size);
    const base = ROWS_AT - this.slabFrom;
    this.length = this.calls.writeMembers(
      this.length,
      base + row.at,
      base + 4 * image,
      unless && base + 4 * unless,
      first,
      end,
    );
    this.nextMember = this.words[Word.MEMBER] as number;
  }

  protected reserve(bytes: number): void {
    if (this.length + bytes > this.capacity) this.grow(bytes);
  }

  /** Pages cost nothing until they are touched. */
  private grow(bytes: number): void {
    const missing = TEXT_AT + this.length + bytes + SLACK_BYTES - this.calls.memory.buffer.byteLength;
    this.calls.memory.grow(Math.ceil(Math.max(missing, this.length >> 2) / PAGE_BYTES));
    const { buffer } = this.calls.memory;
    this.memory = new Uint8Array(buffer);
    this.words = new Int32Array(buffer, WORDS_AT);
    this.bytes = Buffer.from(buffer, TEXT_AT);
    this.view = new DataView(buffer, TEXT_AT);
    this.capacity = this.bytes.length - SLACK_BYTES;
  }

  private start(): void {
    this.calls = instantiate();
    this.members = this.slab = undefined;
    this.grow(0);
  }
}
