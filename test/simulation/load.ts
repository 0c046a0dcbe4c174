import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { build } from 'esbuild';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const sourceOf = ({ file }) => pathOf(`../../src/${file}`);

/** Puts each break beside the expression that it replaces, so that one bundle serves for all of them. */
function withBreaks(path, breaks) {
  let text = readFileSync(path, 'utf8');
  for (const [number, edit] of breaks.entries()) {
    if (sourceOf(edit) !== path) continue;
    const parts = text.split(edit.from);
    if (parts.length !== 2) throw new Error(`src/${edit.file} must hold this exactly once, to be broken: ${edit.from}`);
    text = parts.join(`(breakSwitch.on === ${number} ? (${edit.to}) : (${edit.from}))`);
  }
  return text;
}

/**
 * Bundles the simulation with the relay's source, in memory. Returns `simulate(seed, options)`, whose option `broken`
 * may be one of `breaks`.
 */
export async function loadSimulation(breaks = []) {
  const edited = new Map(breaks.map(sourceOf).map((path) => [path, withBreaks(path, breaks)]));
  const editor = {
    name: 'breaks',
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        edited.has(path) ? { contents: edited.get(path), loader: 'ts' } : undefined,
      );
    },
  };
  const { outputFiles } = await build({
    entryPoints: [pathOf('run.ts')],
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    packages: 'external',
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
    inject: [pathOf('abort.ts')],
    plugins: [editor],
  });
  const module = { exports: {} };
  const breakSwitch = { on: -1 };
  const run = compileFunction(outputFiles[0].text, ['module', 'require', 'breakSwitch'], { filename: 'simulation.js' });
  run(module, createRequire(import.meta.url), breakSwitch);
  return (seed, { broken, onTrace } = {}) => {
    breakSwitch.on = breaks.indexOf(broken);
    return module.exports.simulate(seed, onTrace);
  };
}
