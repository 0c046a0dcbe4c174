// Fills the three arrays in which the host reads what a message holds.
import { DOUBLES_AT, Double, SPANS_AT, Span, WORDS_AT, Word } from '../layout';
import { areEqual, clear } from './bytes';
import { addressOf, offsetOf, position } from './reader';

const SPAN_BYTES = 8;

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

/** Tells whether the input has the same bytes at two offsets. */
export function areSame(first: i32, second: i32, size: usize): bool {
  return areEqual(addressOf(first), addressOf(second), size);
}
