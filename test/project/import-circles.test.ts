import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/cli.js';

/** Matches every relative import: of values, of types, for side effects, in a re-export, or on use. */
const IMPORT = /\b(?:from |import |import\(\s*)'(\.[^']*)\.js'/g;

/** `files` maps each path to its text. Returns one line for each import that closes a circle. */
function circlesIn(files: Record<string, string>): string[] {
  const circles: string[] = [];
  const finished = new Set<string>();
  function visit(file: string, importers: string[]): void {
    if (importers.includes(file)) circles.push([...importers.slice(importers.indexOf(file)), file].join(' → '));
    else if (!finished.has(file)) {
      const targets = [...(files[file] ?? '').matchAll(IMPORT)].map(([, path]) => posix.join(file, '..', `${path}.ts`));
      for (const target of new Set(targets)) visit(target, [...importers, file]);
      finished.add(file);
    }
  }
  for (const file of Object.keys(files)) visit(file, []);
  return circles;
}

it('no file of src/ imports another in a circle, not even for a type', () => {
  const paths = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((path) => path.endsWith('.ts'));
  expect(paths.length).toBeGreaterThan(50);
  const files = paths.map((path) => [path.replaceAll(sep, '/'), readFileSync(join(ROOT, 'src', path), 'utf8')]);
  expect(circlesIn(Object.fromEntries(files))).toEqual([]);
});

it.each([
  "import { a } from '../a.js';",
  "import type {\n  A,\n} from '../a.js';",
  "export * from '../a.js';",
  "import '../a.js';",
  "const load = () => import('../a.js');",
  "type A = import('../a.js').A;",
])('the check catches a circle that ends with %j', (text) => {
  const files = { 'a.ts': "import { b } from './x/b.js';", 'x/b.ts': "import { c } from './c.js';", 'x/c.ts': text };
  expect(circlesIn(files)).toEqual(['a.ts → x/b.ts → x/c.ts → a.ts']);
});

it('the check allows two files to import the same third', () => {
  const importsC = "import { c } from './c.js';";
  expect(circlesIn({ 'a.ts': `import { b } from './b.js';\n${importsC}`, 'b.ts': importsC, 'c.ts': '' })).toEqual([]);
});
