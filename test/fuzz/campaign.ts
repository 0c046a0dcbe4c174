import { setImmediate } from 'node:timers/promises';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import type { Target } from './target.js';

/** Each target's share of the inputs, in hundredths. The slow ones get the least. */
export const SHARES = {
  alibaba: 25,
  tencent: 15,
  reassembly: 3,
  batches: 5,
  gzip: 1,
  snappy: 14,
  lz4: 14,
  zstd: 8,
  ddl: 8,
  expressions: 3,
  jobs: 1,
  captures: 2,
  yaml: 1,
};
export type TargetName = keyof typeof SHARES;

export interface Run {
  readonly name: TargetName;
  readonly seed: number;
  readonly from: number;
  readonly inputs: number;
}

export interface Finding {
  readonly number: number;
  readonly input: unknown;
  readonly error: Error;
}

export async function loadTarget(name: TargetName): Promise<Target> {
  const isCodec = ['gzip', 'snappy', 'lz4', 'zstd'].includes(name);
  return (await import(`./targets/${isCodec ? 'codecs' : name}.ts`))[name];
}

/** Keeps the first finding of each kind. */
export async function fuzz(target: Target, { seed, from, inputs }: Run, onInput = (_number: number) => {}) {
  const findings = new Map<string, Finding>();
  const start = new SeededRandom(seed).below(2 ** 32);
  let accepted = 0;
  for (let number = from; number < from + inputs; number++) {
    // Node frees a zlib stream that has failed only on the next turn of the event loop.
    if (number % 1000 === 0) await setImmediate();
    onInput(number);
    const input = target.make(new SeededRandom(new SeededRandom(start + number).below(2 ** 32)));
    try {
      const verdict = target.judge(input);
      if (typeof verdict === 'boolean' ? verdict : await verdict) accepted++;
    } catch (error) {
      const kind = String(error).slice(0, 40).replace(/\d+/g, '');
      if (!findings.has(kind)) findings.set(kind, { number, input, error });
    }
  }
  return { accepted, findings: [...findings.values()] };
}
