import protobuf from 'protobufjs/minimal.js';
import { grouped, MAX_MESSAGE_PARTS } from '../../core/limits.js';
import { Malformed } from '../faults.js';

const LENGTH_DELIMITED = 2;
const SMALLEST_PART_BYTES = 2;

/** Lists the fields of `proto/tencent.proto` that hold a message, by their numbers. */
type Nesting = { readonly [field: number]: Nesting | undefined };
const ROW: Nesting = { 1: {}, 2: {} };
const DML_EVENT: Nesting = { 2: {}, 3: ROW };
const ENTRY: Nesting = { 2: { 2: DML_EVENT } };
const ENTRIES: Nesting = { 1: ENTRY };

/** By default protobufjs keeps an object for each field that it does not know. */
export function wireReader(data: Buffer): protobuf.Reader {
  const reader = protobuf.Reader.create(data);
  reader.discardUnknown = true;
  return reader;
}

/** Two bytes of input can create an object, so the parts of a large message are counted before any is built. */
export function checkPartCount(bytes: Buffer, from: number, to: number): void {
  if (to - from <= MAX_MESSAGE_PARTS * SMALLEST_PART_BYTES) return;
  const reader = wireReader(bytes.subarray(from, to));
  let parts = 0;
  const count = (nesting: Nesting, end: number): void => {
    while (reader.pos < end) {
      const tag = reader.uint32();
      const inner = (tag & 7) === LENGTH_DELIMITED ? nesting[tag >>> 3] : undefined;
      if (!inner) reader.skipType(tag & 7, 0, tag >>> 3);
      else if (++parts <= MAX_MESSAGE_PARTS) count(inner, reader.uint32() + reader.pos);
      else throw new Malformed(`it holds more than ${grouped(MAX_MESSAGE_PARTS)} entries, columns, rows and values`);
    }
  };
  count(ENTRIES, to - from);
}
