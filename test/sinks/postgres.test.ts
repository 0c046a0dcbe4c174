import { expect, it } from 'vitest';
import { usePglite } from '../support/pglite.js';
import { mirrorCells } from './mirror/cells.js';
import { insert, startMirror, table } from './mirror/harness.js';
import { mirrorHazards } from './mirror/hazards.js';
import { mirrorModel } from './mirror/model.js';
import { mirrorProjections } from './mirror/projections.js';
import { mirrorRecovery } from './mirror/recovery.js';
import { mirrorRows } from './mirror/rows.js';
import { mirrorSchema } from './mirror/schema.js';

// PGlite has one session for all its clients, so stalls and races are left to the real server.
const server = usePglite();
mirrorRows(server);
mirrorCells(server);
mirrorSchema(server);
mirrorModel(server, 15);
mirrorRecovery(server);
mirrorHazards(server);
mirrorProjections(server);

it('refuses a whole number that a negative scale would round', async () => {
  const mirror = await startMirror(server);
  await mirror.sql('CREATE SCHEMA shop');
  await mirror.sql('CREATE TABLE shop.t (id int PRIMARY KEY, n numeric(7,-2))');
  const error = await mirror.offer([insert(table('t', { id: 'int', n: 'int' }), 1, 1234)]);
  expect(error).toMatchObject({ code: 'SINK_REFUSED', message: expect.stringContaining('would be rounded') });
});
