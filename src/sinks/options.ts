// Checks a setting that every sink has against the sink's type. It is loaded only while a configuration is read.
import { configError } from '../core/errors.js';
import { OUTPUTS, type OutputName } from '../outputs/output.js';
import { SINK_TYPES } from './catalog.js';

interface SinkSettings {
  readonly type: string;
  readonly commitMarks?: boolean;
  readonly output?: OutputName;
}

/** Refuses `commitMarks` where the sink's type or its output has no place for a mark. */
export function checkCommitMarks({ type, commitMarks, output = 'native' }: SinkSettings, key: string): void {
  if (!commitMarks) return;
  if (!SINK_TYPES[type]?.takesCommitMarks) {
    throw configError(
      `${key}.commitMarks is on, but a ${type} sink has no place for a commit mark.`,
      'Remove it. A SQL sink commits whole transactions without it.',
    );
  }
  if (!OUTPUTS[output].hasCommitMarks) {
    throw configError(
      `${key}.commitMarks is on, but ${output} output has no message for a commit mark.`,
      'Remove it, or use native or debezium output.',
    );
  }
}
