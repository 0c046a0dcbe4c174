// Fills the three arrays in which the host reads what a message holds.
import { DOUBLES_AT, Double, SPANS_AT, Span, WORDS_AT, Word } from '../layout';
import { areEqual, clear, copy, VECTOR_BYTES } from './bytes';
import { addressOf, offsetOf, position } from './reader';

const SPAN_BYTES = 8;
export const KEPT_SPAN_BYTES = 160;

export function setWord(word: Word, value: i32): void {
  store<i32>(usize(WORDS_AT + 4 * word), value);
}

export function getWord(word: Word): i32 {
  return load<i32>(usize(WORDS_AT + 4 * word));
}

export function setDouble(double: Double, value: f64): void {
  store<f64>(usize(DOUBLES_AT + 8 * double), value);
}

export function clearSpans(): void {
  clear(usize(SPANS_AT), usize(SPAN_BYTES * Span.COUNT));
}

/** The span runs from this address to the reader's position. */
export function setSpan(span: Span, from: usize): void {
  const at = usize(SPANS_AT + SPAN_BYTES * span);
  store<i32>(at, offsetOf(from));
  store<i32>(at, offsetOf(position), 4);
}

export function hasSpan(span: Span): bool {
  return load<i32>(usize(SPANS_AT + SPAN_BYTES * span)) !== 0;
}

export function startOf(span: Span): usize {
  return addressOf(load<i32>(usize(SPANS_AT + SPAN_BYTES * span)));
}

export function sizeOf(span: Span): usize {
  return addressOf(load<i32>(usize(SPANS_AT + SPAN_BYTES * span), 4)) - startOf(span);
}

/** Tells whether the span differs from the copy at this address, and then copies it there. A long span always differs. */
export function hasChanged(span: Span, kept: usize): bool {
  const size = sizeOf(span);
  // The size is stored plus one, so that nothing equals a copy that was never made.
  if (usize(load<u32>(kept)) === size + 1 && areEqual(kept + 4, startOf(span), size)) return false;
  const fits = size + 2 * VECTOR_BYTES <= usize(KEPT_SPAN_BYTES);
  store<u32>(kept, fits ? size + 1 : 0);
  if (fits) copy(kept + 4, startOf(span), size);
  return true;
}
