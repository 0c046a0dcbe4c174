import { expect, it } from 'vitest';
import { RowChecker, readExpectedRows } from '../../bench/rig/row-checker.js';
import { tempFile } from '../support/cli.js';

const [A1, B1, A2] = ['{"id":"0","key":"a","v":"订"}', '{"id":"1","key":"b"}', '{"id":"2","key":"a"}'];

async function check(...batches) {
  const checker = new RowChecker(await readExpectedRows(tempFile('expected.jsonl', `${A1}\n${B1}\n${A2}\n`)));
  for (const batch of batches) checker.takeBatch(Buffer.from(`{"changes":[${batch}]}`));
  checker.close();
  return checker.count;
}

it('takes rows in any order', async () => {
  expect(await check([B1], [A1, A2])).toBe(3);
});

it.each([
  [[[A2, A1]], 'overtook'],
  [[[A1], [A1]], 'twice'],
  [[[A1, A2]], 'Change 1 is missing'],
  [[[B1.replace('b', 'c')]], 'differs'],
  [[[`${A1} `]], 'does not end'],
])('refuses %j', async (batches, words) => {
  await expect(check(...batches)).rejects.toThrow(words);
});
