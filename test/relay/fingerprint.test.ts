import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { fingerprint } from '../../src/relay/position/watermarks.js';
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
