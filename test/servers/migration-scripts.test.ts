import { existsSync } from 'node:fs';
import { afterAll, describe, expect, it } from 'vitest';
import { playScript, surprises, VARIANTS } from '../migrations/play-script.js';
import { OUTSIDE_FILE, outsideScripts, ownScripts } from '../migrations/script-files.js';
import { Servers } from '../migrations/servers.js';

const SOURCES = ['mariadb', 'mysql-8.4'] as const;
const servers = new Servers();
afterAll(() => servers.stop());

function testScript(script) {
  describe(`${script.name}: ${script.expectation}`, () => {
    const refusals = [];
    for (const [turn, source] of SOURCES.entries()) {
      it(`from ${source}`, async ({ skip }) => {
        const found = [];
        for (const [i, variant] of VARIANTS.entries()) {
          const mirrors = i % 2 === 0 ? SOURCES : SOURCES.toReversed();
          // Each variant is played over one partition from one source, and over four from the other.
          const partitions = (i + turn) % 2 === 0 ? 1 : 4;
          const played = await playScript(servers, script, { ...variant, source, mirrors, partitions });
          if (played.refusal) {
            refusals.push(played.refusal);
            expect(refusals.length, `No source accepts the script: ${refusals}`).toBeLessThan(SOURCES.length);
            skip(`${source} refuses ${played.refusal}`);
          }
          found.push(...surprises(script, played.mirrors).map((surprise) => `${variant.name}, ${surprise}`));
        }
        expect(found).toEqual([]);
      });
    }
  });
}

describe('our own scripts', () => ownScripts().forEach(testScript));

describe('the outside scripts', () => {
  it.skipIf(!existsSync(OUTSIDE_FILE))('are found, beside the project or at DTS_MIRROR_SCRIPTS', () => {
    expect(outsideScripts()).not.toHaveLength(0);
  });
  outsideScripts().forEach(testScript);
});
