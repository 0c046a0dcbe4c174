import * as esbuild from 'esbuild';
import type { Plan } from '../../core/plan.js';
import { CACHE_FILE } from '../../runtime/cache-file.js';
import { MAIN_NAME } from '../../runtime/loader.js';
import { packScripts } from '../../runtime/packed-scripts.js';
import { bundle } from './bundle.js';
import { codeCacheOf } from './code-cache.js';
import { PLATFORMS, type PlatformName } from './platforms.js';
import { BUNDLING, type Scripts } from './scripts.js';
import { compiled } from './templates.js';

/** Without this file, a "type": "module" in a parent folder would apply to the bundle. */
export const MANIFEST = '{ "type": "commonjs" }\n';

type Files = { readonly 'index.js': string } & Readonly<Record<string, string | Buffer>>;

/** Makes the files that are deployed. `index.js` needs none of the others to run. */
export async function functionFiles(plan: Plan, platform: PlatformName): Promise<{ files: Files; warnings: string[] }> {
  const { scripts, warnings } = await bundle(plan, platform);
  const index = await indexOf(scripts, PLATFORMS[platform].handler.replace('index.', ''));
  return { files: { 'index.js': index, 'package.json': MANIFEST, [CACHE_FILE]: codeCacheOf(scripts.main) }, warnings };
}

async function indexOf({ main, later }: Scripts, handler: string): Promise<string> {
  const { holder, places } = packScripts({ [MAIN_NAME]: main, ...later });
  const { outputFiles } = await esbuild.build({
    ...BUNDLING,
    entryPoints: [compiled('src/runtime/loader.js')],
    format: 'iife',
    globalName: 'loader',
  });
  const packed = `{ length: ${holder.length}, places: ${JSON.stringify(places)}, holder: ${holder} }`;
  const host = '{ require, file: __filename, folder: __dirname }';
  // A runtime that imports the file finds the handler only if it is exported in this plain way.
  return `${outputFiles[0]?.text}exports.${handler} = loader.load(${packed}, ${host}).${handler};\n`;
}
