import type * as z from 'zod';
import { choice, text } from '../../core/fields.js';
import { BRACKETS } from '../../outputs/flink.js';
import { outputFields } from '../output-fields.js';

export const fields = {
  ...outputFields,
  prefix: text.optional(),
  stream: choice(['stdout', 'stderr']).optional(),
  brackets: choice(BRACKETS).optional(),
  updates: choice(['both', 'after']).optional(),
};

export type LogOptions = z.output<z.ZodObject<typeof fields>>;
