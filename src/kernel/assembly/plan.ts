// A plan describes one table. The host keeps each table's plan, and copies it to the region after the input.
import { IDENTITY_SPANS, INPUT_AT, PLAN_HEADER_BYTES, Span, Type, Word } from '../layout';
import { areEqual, VECTOR_BYTES } from './bytes';
import { reserveUpTo } from './output';
import { addressOf, beginInput, inputEnd, offsetOf } from './reader';
import { getWord, setWord, sizeOf, startOf } from './report';

export const SOURCE_BYTES = 8;
const FNV_PRIME = 16777619;
/** A hash within this mask is a small integer in the host. */
const HASH_MASK = 0x1fffffff;

let planAt: usize = 0;
export let planEnd: usize = 0;
export let columnCount = 0;

function aligned(address: usize): usize {
  return (address + VECTOR_BYTES - 1) & ~(VECTOR_BYTES - 1);
}

/** Makes room for an input of this size. Answers true if that has taken the plan's place. */
export function open(size: usize): bool {
  const isTooLarge = usize(INPUT_AT) + size > planAt;
  if (isTooLarge) {
    planAt = aligned(usize(INPUT_AT) + size + size / 4);
    placePlan(0);
  }
  beginInput(0, size);
  return isTooLarge;
}

/** Returns the address to which the host must copy a plan of this size. */
export function placePlan(size: usize): usize {
  planEnd = aligned(planAt + size);
  reserveUpTo(u64(planEnd));
  return planAt;
}

/** Rows begin here. Between the plan and them, two words for each cell of a before image say where it was in the input. */
export function rowsAt(): usize {
  return planEnd + usize(SOURCE_BYTES * columnCount);
}

/** The memory is free from here on. */
export function freeAt(): usize {
  return rowsAt() + usize(getWord(Word.KEPT_BYTES));
}

/** Is called once the plan has been copied. */
export function enterPlan(): void {
  columnCount = load<i32>(planAt);
}

export function declaredTypeOf(column: i32): Type {
  return load<u8>(planAt + usize(PLAN_HEADER_BYTES + column));
}

export function shownTypesAt(): usize {
  return planAt + usize(PLAN_HEADER_BYTES + columnCount);
}

export function noteShownType(column: i32, type: Type): void {
  const at = shownTypesAt() + usize(column);
  if (i32(load<u8>(at)) === type) return;
  store<u8>(at, type);
  setWord(Word.IS_RETYPED, 1);
}

/** Returns a number by which the host looks for the plan of the message's table. */
export function nameHash(): i32 {
  let hash = 0;
  for (let span = Span.TABLE; span <= Span.DATABASE; span++) {
    const from = startOf(span);
    const to = from + sizeOf(span);
    for (let at = from; at < to; at++) hash = (hash ^ i32(load<u8>(at))) * FNV_PRIME;
  }
  return hash & HASH_MASK;
}

/** Tells whether the message names the plan's table. */
export function isPlanTable(): bool {
  return isAsPlanned(Span.TABLE) && isAsPlanned(Span.DATABASE);
}

/**
 * Every message describes its table again. If it does so as the plan does, with the list of columns at this offset, this
 * returns the end of that list. Otherwise it returns -1.
 */
export function planColumnsEnd(from: i32): i32 {
  let planned = plannedStartOf(Span.TABLE);
  for (let span = Span.TABLE; span < IDENTITY_SPANS; span++) {
    const size = plannedSizeOf(span);
    if (size !== sizeOf(span) || !areEqual(planned, startOf(span), size)) return -1;
    planned += size;
  }
  const sent = addressOf(from);
  const size = plannedSizeOf(Span.COLUMNS);
  return size <= inputEnd - sent && areEqual(planned, sent, size) ? offsetOf(sent + size) : -1;
}

function isAsPlanned(span: Span): bool {
  const size = plannedSizeOf(span);
  return size === sizeOf(span) && areEqual(plannedStartOf(span), startOf(span), size);
}

function plannedStartOf(span: Span): usize {
  let start = shownTypesAt() + usize(columnCount);
  for (let earlier = 0; earlier < span; earlier++) start += plannedSizeOf(earlier);
  return start;
}

function plannedSizeOf(span: Span): usize {
  return load<u32>(planAt + usize(4 * span), 4);
}
