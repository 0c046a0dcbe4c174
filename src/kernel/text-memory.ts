import type { CellRow } from './cell-row.js';
import { type Calls, instantiate, MOST_KEPT_BYTES, PAGE_BYTES } from './instance.js';
import {
  DOUBLES_AT,
  HOST_SLOT,
  NULL_SLOT,
  ROWS_AT,
  SLOT_BYTES,
  SLOTS_AT,
  type Slot,
  TEMPLATES_AT,
  TEXT_AT,
  WORDS_AT,
  Word,
} from './layout.js';
import type { Slab } from './row-store.js';
import type { PackedSteps } from './steps.js';

/** A vector or a double that is stored at the very end needs this much more room. */
const SLACK_BYTES = 32;
/** Rows are mostly written in their order, so this much of a slab is copied in at a time. */
const WINDOW_BYTES = 16 * 1024;
/** The numbers and slots of one template write less than this. */
const STAMP_BYTES = 4096;
const [SPACE, QUOTE, BACKSLASH, TILDE] = [0x20, 0x22, 0x5c, 0x7e];

/** Holds output while it is written. It is the memory of a kernel instance, so that the kernel can add to it. */
export class TextMemory {
  length = 0;
  /** These are views of the memory. They are replaced whenever it grows. */
  bytes!: Buffer;
  stamp!: Float64Array;
  protected view!: DataView;
  private memory!: Uint8Array;
  private words!: Int32Array;
  private calls!: Calls;
  private capacity = 0;
  private slots: (string | null | undefined)[] = [];
  /** The region of the templates is filled from its start, and begun again in a new generation when it is full. */
  private generation = 0;
  private templatesEnd = TEMPLATES_AT;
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

  setSlot(slot: Slot, text: string | null): void {
    if (text === this.slots[slot]) return;
    this.slots[slot] = text;
    const at = SLOTS_AT + SLOT_BYTES * slot;
    this.words[(at - WORDS_AT) >> 2] = text === null ? NULL_SLOT : this.putPlainText(at + 4, text);
  }

  /** Copies a row in, and returns its address. That is 0 if it is too large. */
  loadRow({ slab, at, size }: CellRow): number {
    if (size > TEXT_AT - ROWS_AT - SLACK_BYTES) return 0;
    if (slab !== this.slab || at < this.slabFrom || at + size > this.slabTo) {
      this.slab = slab;
      this.slabFrom = at;
      this.slabTo = Math.min(slab.used, at + Math.max(size, WINDOW_BYTES));
      slab.bytes.copy(this.memory, ROWS_AT, at, this.slabTo);
    }
    return ROWS_AT + at - this.slabFrom;
  }

  /** Has the kernel take the steps from `first` on. Returns the one before which it has stopped, or their number. */
  takeSteps(steps: PackedSteps, first: number, row: number, rowSize: number, columns: number): number {
    if (steps.generation !== this.generation) this.loadSteps(steps);
    // A cell may be written for the key and for both images. A step takes more room than any form adds to its cell.
    this.reserve(steps.bytes.length + 3 * rowSize + STAMP_BYTES);
    this.length = this.calls.writeSteps(this.length, steps.at, first, steps.length, row, columns);
    return this.words[Word.STEP] as number;
  }

  protected reserve(bytes: number): void {
    if (this.length + bytes > this.capacity) this.grow(bytes);
  }

  /** Returns the text's size, or `HOST_SLOT` if it is long or needs an escape. */
  private putPlainText(at: number, text: string): number {
    const { memory } = this;
    const { length } = text;
    if (length > SLOT_BYTES - 4) return HOST_SLOT;
    for (let i = 0; i < length; i++) {
      // V8 has many internal kinds of string, so `text.charCodeAt` would be looked up again for each character.
      const code = String.prototype.charCodeAt.call(text, i);
      if (code < SPACE || code > TILDE || code === QUOTE || code === BACKSLASH) return HOST_SLOT;
      memory[at + i] = code;
    }
    return length;
  }

  private loadSteps(steps: PackedSteps): void {
    if (this.templatesEnd + steps.bytes.length > ROWS_AT) this.dropSteps();
    this.memory.set(steps.bytes, this.templatesEnd);
    steps.at = this.templatesEnd;
    steps.generation = this.generation;
    this.templatesEnd += (steps.bytes.length + 3) & ~3;
  }

  private dropSteps(): void {
    this.generation++;
    this.templatesEnd = TEMPLATES_AT;
  }

  /** Pages cost nothing until they are touched. */
  private grow(bytes: number): void {
    const missing = TEXT_AT + this.length + bytes + SLACK_BYTES - this.calls.memory.buffer.byteLength;
    this.calls.memory.grow(Math.ceil(Math.max(missing, this.length >> 2) / PAGE_BYTES));
    const { buffer } = this.calls.memory;
    this.memory = new Uint8Array(buffer);
    this.words = new Int32Array(buffer, WORDS_AT);
    this.stamp = new Float64Array(buffer, DOUBLES_AT);
    this.bytes = Buffer.from(buffer, TEXT_AT);
    this.view = new DataView(buffer, TEXT_AT);
    this.capacity = this.bytes.length - SLACK_BYTES;
  }

  private start(): void {
    this.calls = instantiate();
    this.slab = undefined;
    this.slots = [];
    this.dropSteps();
    this.grow(0);
  }
}
