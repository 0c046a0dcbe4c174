import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { jsonLines, ROOT } from '../support/cli.js';

const RESIDENT_MIB = 512;
const HEAP_MIB = 160;

/** The cases after one that ends the process, or hangs, are missing from the result. */
export function runProbe(cases) {
  const args = [
    `--max-old-space-size=${HEAP_MIB}`,
    '--import',
    'tsx',
    join(ROOT, 'test/limits/probe.ts'),
    ...cases.map(([name]) => name),
  ];
  return new Promise((resolve) => {
    execFile(process.execPath, args, { cwd: ROOT, timeout: 100_000 }, (_error, stdout) => {
      resolve(Object.fromEntries(jsonLines(stdout).map((line) => [line.name, line])));
    });
  });
}

export function expectRefusal(result, code, words) {
  expect(result.past).toEqual({ code, message: expect.stringMatching(words) });
  expect(result.peakMib).toBeLessThan(RESIDENT_MIB);
}
