import { execFileSync } from 'node:child_process';
import { compiled } from './templates.js';

/** V8 refuses code that was compiled under other flags. A platform may set these, and so may whoever builds for it. */
const MEMORY_FLAG = /^--(?:expose[-_]gc|max[-_](?:semi|old)[-_]space[-_]size=\d+)$/;

/** Compiles a script for the Node that runs the build, and returns the cache file. */
export function codeCacheOf(script: string): Buffer {
  const { NODE_OPTIONS = '', ...env } = process.env;
  const flags = [...NODE_OPTIONS.split(/\s+/), ...process.execArgv].filter((flag) => MEMORY_FLAG.test(flag));
  // V8's bytes depend on its random seed, and on what else the process has done. So a new process makes them.
  const args = [...flags, '--random-seed=1', compiled('src/cli/deploy/compile-ahead.js')];
  return execFileSync(process.execPath, args, { input: script, env, maxBuffer: Number.POSITIVE_INFINITY });
}
