import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { fingerprint } from '../../src/relay/position/fingerprint.js';
import { format as tencent } from '../../src/sources/tencent-protobuf/format.js';
import { readOne } from '../sources/records.js';
import * as t from '../sources/tencent-bytes.js';
import { origin, rowChange, tableOf } from '../support/changes.js';

it.each(['short', `x${'😀"\n'.repeat(30_000)}`])(
  'a fingerprint is the hash of the JSON that stored cursors have used',
  (text) => {
    const table = tableOf('t', ['a', 'b', 'c', 'd'], null);
    const after = [text, undefined, -0, null];
    const json = JSON.stringify(['insert', origin.position, origin.time, [table.database, 't', 0, null, after]]);
    expect(fingerprint(rowChange({ op: 'insert', table, row: 0, before: null, after }))).toBe(
      createHash('sha256').update(json).digest('base64url').slice(0, 22),
    );
  },
);

it('a large row has the same fingerprint from its cells as from its values', () => {
  const columns = [
    ['id', 'int'],
    ['note', 'text'],
    ['tiny', 'double'],
    ['none', 'int'],
  ];
  const note = '货 "x"\n'.repeat(3000);
  const image = (id) => [t.int(id), t.string(note), t.digits('FLOAT64', '1e-300'), t.NULL];
  const [row] = readOne(
    tencent,
    t.whole(t.dml({ op: 'UPDATE', columns, rows: [{ before: image(1), after: image(2) }] })),
  ).changes;
  const content = ['shop', 'orders', 0, [1, note, 1e-300, null], [2, note, 1e-300, null]];
  const json = JSON.stringify(['update', row.origin.position, row.origin.time, content]);
  expect(fingerprint(row)).toBe(createHash('sha256').update(json).digest('base64url').slice(0, 22));
});
