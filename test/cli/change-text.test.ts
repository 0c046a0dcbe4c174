import { expect, it } from 'vitest';
import { changeLines } from '../../src/cli/change-text.js';
import { ddl, insert, remove, table, update } from '../sinks/mirror/harness.js';

const T = table('t', { id: 'int', note: 'text' });

it.each([
  [insert(T, 1, null), ['an insert into shop.t:', '  id    1', '  note  NULL']],
  [update(T, [1, 'NULL'], [1, null]), ['an update of shop.t:', '  id    1', '  note  "NULL" → NULL']],
  [remove(T, 1), ['a delete from shop.t:', '  id  1']],
  [ddl('DROP\nTABLE t'), ['a DDL statement on shop:', '  "DROP\\nTABLE t"']],
  [
    insert(T, 1, '🎁'.repeat(121)),
    ['an insert into shop.t:', '  id    1', `  note  "${'🎁'.repeat(120)}"… (121 characters)`],
  ],
])('shows change %#', (change, lines) => {
  expect(changeLines(change)).toEqual(lines);
});

it('lets no name or value drive the terminal', () => {
  const text = '\x1b[2J\x07\x7f\x9b\u202e\u2028\u{e0041}';
  const escaped = '\\u001b[2J\\u0007\\u007f\\u009b\\u202e\\u2028\\u{e0041}';
  expect(changeLines(insert(table(text, { [text]: 'text' }, null), text))).toEqual([
    `an insert into shop.${escaped}:`,
    `  ${escaped}  "${escaped}"`,
  ]);
});
