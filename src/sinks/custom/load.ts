// `dts-relay build` replaces this file with a table of the bundled modules, so that a bundle needs no esbuild.
import { access } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';

export async function loadModule(path: string): Promise<unknown> {
  await access(path);
  if (!/\.[cm]?ts$/.test(path)) return import(pathToFileURL(path).href);

  // Node 20 cannot run TypeScript, so the module is compiled in memory. Its packages are resolved from its own folder.
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [path],
    bundle: true,
    packages: 'external',
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    write: false,
    logLevel: 'silent',
  });
  const module = { exports: {} };
  const scope = {
    module,
    exports: module.exports,
    require: createRequire(path),
    __filename: path,
    __dirname: dirname(path),
  };
  compileFunction(outputFiles[0]?.text ?? '', Object.keys(scope), { filename: path })(...Object.values(scope));
  return module.exports;
}
