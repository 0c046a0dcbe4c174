import { type Calls, instantiate, MOST_KEPT_BYTES } from './instance.js';
import { DOUBLES_AT, INPUT_AT, SPANS_AT, type Span, WORDS_AT } from './layout.js';

/** Reads the cells that the kernel leaves to its host. */
export interface CellHost {
  /** Returns the cell's index in the host's list, and sets the words `HOST_END` and `HOST_TYPE`. */
  readCell(column: number, from: number): number;
}

/**
 * Runs the kernel on one input at a time. All calls are synchronous, so one instance serves the whole process. What it
 * has reported is valid only until the next `load`.
 */
class Kernel {
  calls!: Calls;
  /** These four are views of the memory. They are replaced whenever it grows. */
  bytes!: Buffer;
  words!: Int32Array;
  doubles!: Float64Array;
  private spans!: Int32Array;
  cellHost: CellHost | undefined;
  private plan: Uint8Array | undefined;

  constructor() {
    this.start();
  }

  load(input: Uint8Array): void {
    const hasDroppedPlan = this.calls.open(input.length);
    if (hasDroppedPlan) this.plan = undefined;
    this.bytes.set(input, INPUT_AT);
  }

  usePlan(plan: Uint8Array): void {
    if (plan === this.plan) return;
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
    this.cellHost = undefined;
    if (this.bytes.length > MOST_KEPT_BYTES) this.start();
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
