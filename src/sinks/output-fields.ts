import { choice } from '../core/fields.js';
import { OUTPUT_NAMES } from '../outputs/output.js';

/** Every sink that writes text has these settings. */
export const outputFields = {
  output: choice(OUTPUT_NAMES).optional(),
  /** This says what happens at a statement that removes rows, if the sink delivers no DDL. */
  truncate: choice(['alert', 'ignore']).optional(),
};
