import type { Sink } from '../../core/sink.js';

/** Warnings are stored with the cursors, and a sink may have one for each of thousands of tables. */
const MAX_WARNINGS = 10;

/** Returns the warnings to store after a call. If the sink has not checked in this call, the stored ones stay. */
export function warningsOf({ warnings }: Sink, stored: readonly string[] | undefined): readonly string[] | undefined {
  if (warnings === undefined) return stored;
  const distinct = [...new Set(warnings)];
  if (distinct.length > MAX_WARNINGS) return [...distinct.slice(0, MAX_WARNINGS), 'It has more warnings than these.'];
  return distinct.length > 0 ? distinct : undefined;
}
