import { type Calls, instantiate, MOST_KEPT_BYTES } from './instance.js';
import { DOUBLES_AT, INPUT_AT, SPANS_AT, type Span, WORDS_AT } from './layout.js';

/** Reads the cells that the kernel leaves to its host. */
export interface CellHost {
  /** Returns the cell's index in the host's list, and sets the words `HOST_END` and `HOST_TYPE`. */
  readCell(column: number, from: number): number;
}

const WINDOW_BYTES = 32 * 1024;
const NO_BYTES = Buffer.alloc(0);

/**
 * Runs the kernel on one input at a time. All calls are synchronous, so one instance serves the whole process. What it
 * has reported is valid only until the next input.
 */
class Kernel {
  calls!: Calls;
  /** These four are views of the memory. They are replaced whenever it grows. */
  bytes!: Buffer;
  words!: Int32Array;
  doubles!: Float64Array;
  private spans!: Int32Array;
  cellHost: CellHost | undefined;
  /** It has rows in the output, and must copy them out before anything moves. */
  keeper: { flush(): void } | undefined;
  plan: Uint8Array | undefined;
  /** The part of `source` from `windowFrom` to `windowTo` is in the memory, and the input is a part of that. */
  private source: Buffer = NO_BYTES;
  private windowFrom = 0;
  private windowTo = 0;
  private inputFrom = 0;
  private inputTo = 0;

  constructor() {
    this.start();
  }

  /** These are the host's own bytes of the input, so they stay as they are. */
  get input(): Buffer {
    return this.source.subarray(this.inputFrom, this.inputTo);
  }

  get inputSize(): number {
    return this.inputTo - this.inputFrom;
  }

  load(input: Buffer): void {
    this.copyIn(input, 0, input.length);
    this.inputFrom = 0;
    this.inputTo = input.length;
    // The caller may change these bytes, so they must not pass for a window.
    this.windowTo = 0;
  }

  /**
   * Makes sure that a message within `bytes` is in the memory, and returns where. The caller passes that place to the kernel.
   * The messages that follow are copied in with it, so `bytes` must not change until `release`.
   */
  place(bytes: Buffer, from: number, to: number): number {
    if (bytes !== this.source || from < this.windowFrom || to > this.windowTo)
      this.copyIn(bytes, from, Math.min(bytes.length, Math.max(to, from + WINDOW_BYTES)));
    this.inputFrom = from;
    this.inputTo = to;
    return from - this.windowFrom;
  }

  /** Decodes a part of the input, and replaces bytes that are not UTF-8. */
  textOf(from: number, to: number): string {
    return this.source.toString(undefined, this.inputFrom + from, this.inputFrom + to);
  }

  /** Returns -1 after the input's end. */
  byteAt(offset: number): number {
    return offset < this.inputSize ? (this.source[this.inputFrom + offset] as number) : -1;
  }

  usePlan(plan: Uint8Array): void {
    if (plan === this.plan) return;
    this.keeper?.flush();
    const at = this.calls.placePlan(plan.length);
    this.bytes.set(plan, at);
    this.calls.enterPlan();
    this.plan = plan;
  }

  /** The next `usePlan` copies its plan in again. */
  dropPlan(): void {
    this.plan = undefined;
  }

  startOf(span: Span): number {
    return this.spans[2 * span] as number;
  }

  endOf(span: Span): number {
    return this.spans[2 * span + 1] as number;
  }

  /** Is called when the work on an input is done. It gives back the memory that a large one has taken. */
  release(): void {
    this.keeper?.flush();
    this.cellHost = undefined;
    this.source = NO_BYTES;
    this.windowTo = 0;
    if (this.bytes.length > MOST_KEPT_BYTES) this.start();
  }

  private copyIn(source: Buffer, from: number, to: number): void {
    this.keeper?.flush();
    const hasDroppedPlan = this.calls.open(to - from);
    if (hasDroppedPlan) this.plan = undefined;
    source.copy(this.bytes, INPUT_AT, from, to);
    this.source = source;
    this.windowFrom = from;
    this.windowTo = to;
  }

  private start(): void {
    this.calls = instantiate({
      memoryHasGrown: () => this.renewViews(),
      readCell: (column, from) => (this.cellHost as CellHost).readCell(column, from),
    });
    this.plan = undefined;
    this.renewViews();
  }

  private renewViews(): void {
    const { buffer } = this.calls.memory;
    this.bytes = Buffer.from(buffer);
    this.words = new Int32Array(buffer, WORDS_AT);
    this.spans = new Int32Array(buffer, SPANS_AT);
    this.doubles = new Float64Array(buffer, DOUBLES_AT);
  }
}

export const kernel: Kernel = new Kernel();
