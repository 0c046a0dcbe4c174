import { BINARY } from './binary.generated.js';
import type { Refusal } from './layout.js';
import { Refused } from './refusals.js';

/** Node's types leave WebAssembly out, and those of the DOM would add much that Node lacks. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: Calls };
};

/** These are the exports of assembly/index.ts. A boolean result comes as 0 or 1. */
export interface Calls {
  readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): number };
  open(size: number): number;
  beginInput(from: number, size: number): void;
  placePlan(size: number): number;
  enterPlan(): void;
  outputAt(): number;
  shownTypesAt(): number;
  rowsAt(): number;
  crc32(state: number): number;
  crc32c(state: number): number;
  unlz4(limit: number): number;
  unsnappy(limit: number): number;
  nameHash(): number;
  isPlanTable(): number;
  planColumnsEnd(from: number): number;
  readAvroHead(from: number, size: number): void;
  readAvroRow(from: number, hasMysqlValues: boolean): number;
  readProtoEntry(from: number): number;
  scanProtoRows(): void;
  findProtoRow(from: number): number;
  readProtoRow(from: number, hasBefore: boolean, hasAfter: boolean): number;
  writeSteps(at: number, template: number, first: number, end: number, row: number, columns: number): number;
}

/** These are the imports of assembly/host.ts that only reading needs. */
interface Host {
  memoryHasGrown(): void;
  readCell(column: number, from: number): number;
}

/** A WebAssembly memory never shrinks, so an instance whose memory has grown beyond this is replaced. */
export const MOST_KEPT_BYTES = 32 * 2 ** 20;
export const PAGE_BYTES = 65_536;

const compiled = new WebAssembly.Module(Buffer.from(BINARY, 'base64'));

function refuse(refusal: Refusal, detail: number): never {
  throw new Refused(refusal, detail);
}

/** Makes an instance of the kernel, with a memory of its own. */
export function instantiate(host: Host = { memoryHasGrown() {}, readCell: () => -1 }): Calls {
  // The object of the exports is slow to read from, and a plain copy is not.
  return { ...new WebAssembly.Instance(compiled, { host: { ...host, refuse } }).exports };
}
