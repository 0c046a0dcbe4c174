import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { PACKAGE_ROOT } from '../templates.js';

/**
 * Returns what a project in `folder` should install as dts-relay, which is the source of the running copy. A bare
 * version would fetch whatever a registry has under that name.
 */
export function ownPackageSpec(folder: string, root = resolve(PACKAGE_ROOT)): string {
  const host = dirname(dirname(root));
  const spec = basename(dirname(root)) === 'node_modules' ? specIn(host) : undefined;
  // A token in a git URL must not be copied into a file that will be committed.
  if (spec && !spec.startsWith('file:')) return spec.replace(/^((?:git\+)?https?:\/\/)[^/]*@/, '$1');
  const path = spec ? resolve(host, spec.slice('file:'.length)) : root;
  return `file:${relative(folder, path).split(sep).join('/') || '.'}`;
}

function specIn(folder: string): string | undefined {
  try {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return dependencies?.['dts-relay'] ?? devDependencies?.['dts-relay'];
  } catch {
    // A global installation has no manifest above it.
    return undefined;
  }
}
