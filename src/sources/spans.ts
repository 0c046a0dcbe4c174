// Reads the parts of its input that the kernel has found.
import { compact } from '../core/byte-reader.js';
import { kernel } from '../kernel/kernel.js';
import type { Double, Span } from '../kernel/layout.js';
import { decodeUtf8 } from './charsets.js';

export function hasSpan(span: Span): boolean {
  return kernel.startOf(span) > 0;
}

export function spanBytes(span: Span): Buffer {
  return kernel.input.subarray(kernel.startOf(span), kernel.endOf(span));
}

/** An absent span is read as an empty string. */
export function spanText(span: Span): string {
  return decodeUtf8(kernel.input, kernel.startOf(span), kernel.endOf(span));
}

/** Replaces bytes that are not UTF-8, and never halts. Use it where no value depends on the text, or it has been checked. */
export function lenientSpanText(span: Span): string {
  const from = kernel.startOf(span);
  const to = kernel.endOf(span);
  // A call to the runtime's decoder has a fixed cost, and many spans are empty or one digit.
  if (to - from === 1 && kernel.byteAt(from) < 0x80) return String.fromCharCode(kernel.byteAt(from));
  return from === to ? '' : kernel.textOf(from, to);
}

/** Returns -1 if the message does not have the number. */
export function numberOf(double: Double): number {
  return compact(kernel.doubles[double] as number);
}
