// Reads the parts of a message that the kernel has found. `data` must be the input that it has loaded.
import { kernel } from '../kernel/kernel.js';
import type { Double, Span } from '../kernel/layout.js';
import { decodeUtf8 } from './charsets.js';

export function hasSpan(span: Span): boolean {
  return kernel.startOf(span) > 0;
}

export function spanBytes(data: Buffer, span: Span): Buffer {
  return data.subarray(kernel.startOf(span), kernel.endOf(span));
}

/** An absent span is read as an empty string. */
export function spanText(data: Buffer, span: Span): string {
  return decodeUtf8(data, kernel.startOf(span), kernel.endOf(span));
}

/** Replaces bytes that are not UTF-8, and never halts. Use it where no value depends on the text, or it has been checked. */
export function lenientSpanText(data: Buffer, span: Span): string {
  const from = kernel.startOf(span);
  const to = kernel.endOf(span);
  // A call to the runtime's decoder has a fixed cost, and many spans are empty or one digit.
  if (to - from === 1 && (data[from] as number) < 0x80) return String.fromCharCode(data[from] as number);
  return from === to ? '' : data.toString(undefined, from, to);
}

/** Returns undefined if the message does not have the number. */
export function optionalNumber(double: Double): number | undefined {
  const value = kernel.doubles[double] as number;
  return value < 0 ? undefined : value;
}
