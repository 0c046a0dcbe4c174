import { type Action, type Form, ROWS_AT, STEP_BYTES, TEMPLATES_AT } from './layout.js';

export interface KernelStep {
  /** It comes before the step's value. */
  readonly text: string;
  readonly action: Action;
  readonly argument: number;
  readonly form: Form;
}

/** A list of steps may take a quarter of its region. So longer templates are cut into lists, and longer texts into steps. */
export const MOST_STEPS_BYTES: number = (ROWS_AT - TEMPLATES_AT) >> 2;

/** Holds steps as the kernel reads them. */
export class PackedSteps {
  readonly length: number;
  readonly bytes: Buffer;
  /** It is at this address of the writer's memory, for as long as that memory has this generation. */
  at = 0;
  generation = -1;

  constructor(steps: readonly KernelStep[]) {
    const texts = steps.map(({ text }) => Buffer.from(text));
    const heads = Buffer.alloc(STEP_BYTES * steps.length);
    let textAt = heads.length;
    for (const [index, { action, form, argument }] of steps.entries()) {
      const size = texts[index]?.length ?? 0;
      for (const [word, value] of [action | (form << 16), argument, textAt, size].entries())
        heads.writeInt32LE(value, STEP_BYTES * index + 4 * word);
      textAt += size;
    }
    this.length = steps.length;
    this.bytes = Buffer.concat([heads, ...texts]);
  }
}
