import { BINARY } from './binary.generated.js';
import { DOUBLES_AT, INPUT_AT, type Refusal, SPANS_AT, type Span, WORDS_AT } from './layout.js';
import { Refused } from './refusals.js';

/** Node's types leave WebAssembly out, and those of the DOM would add much that Node lacks. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: Calls };
};

/** These are the exports of assembly/index.ts. A boolean result comes as 0 or 1. */
interface Calls {
  readonly memory: { readonly buffer: ArrayBuffer };
  open(size: number): number;
  placePlan(size: number): number;
  enterPlan(): void;
  outputAt(): number;
  shownTypesAt(): number;
  areSame(first: number, second: number, size: number): number;
  crc32(state: number): number;
  crc32c(state: number): number;
  unlz4(limit: number): number;
  unsnappy(limit: number): number;
  nameHash(): number;
  isPlanTable(): number;
  planColumnsEnd(from: number): number;
  readAvroHead(): void;
  readAvroRow(from: number, hasMysqlValues: boolean): number;
  readProtoEntry(from: number): number;
  scanProtoRows(): void;
  findProtoRow(from: number): number;
  readProtoRow(from: number, hasBefore: boolean, hasAfter: boolean): number;
}

/** Reads the cells that the kernel leaves to its host. */
export interface CellHost {
  /** Returns the cell's index in the host's list, and sets the words `HOST_END` and `HOST_TYPE`. */
  readCell(column: number, from: number): number;
}

/** A WebAssembly memory never shrinks, so one that has grown beyond this is replaced. */
const MOST_KEPT_BYTES = 32 * 2 ** 20;

const compiled = new WebAssembly.Module(Buffer.from(BINARY, 'base64'));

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
    const host = {
      refuse(refusal: Refusal, detail: number): never {
        throw new Refused(refusal, detail);
      },
      memoryHasGrown: () => this.renewViews(),
      readCell: (column: number, from: number) => (this.cellHost as CellHost).readCell(column, from),
    };
    // The object of the exports is slow to read from, and a plain copy is not.
    this.calls = { ...new WebAssembly.Instance(compiled, { host }).exports };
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
