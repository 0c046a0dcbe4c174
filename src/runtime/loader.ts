// This is all that Node itself compiles of a built function. The rest stands beside it in a comment.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { own } from '../core/json.js';
import { CACHE_FILE, isForThisNode, NODE_NAME_BYTES, unsealed } from './cache-file.js';
import { type Places, unpackScript } from './packed-scripts.js';

type Require = (name: string) => unknown;

interface Module {
  readonly exports: { readonly chunks?: Readonly<Record<string, () => unknown>> };
}

interface Packed {
  readonly holder: () => void;
  readonly length: number;
  readonly places: Places;
}

interface Host {
  readonly require: Require;
  readonly file: string;
  readonly folder: string;
}

/** Stack traces name the main script so. It has no folder, since its compiled code must be the same wherever it is made. */
export const MAIN_NAME = 'dts-relay.js';

/** Runs the main script and returns its exports. A later script is compiled when it is first required. */
export function load({ holder, length, places }: Packed, host: Host): unknown {
  const packed = String(holder);
  // A tool that removes comments or changes line ends would move the scripts from their places.
  if (packed.length !== length) throw new Error('index.js has been changed. Deploy it as "dts-relay build" wrote it.');
  const modules = new Map<string, Module>();
  const run = (name: string, place: Places[string]): unknown => {
    const text = unpackScript(packed, place);
    const cachedData = name === MAIN_NAME ? cachedCode(text, join(host.folder, CACHE_FILE)) : undefined;
    const module: Module = { exports: {} };
    modules.set(name, module);
    try {
      // V8 compiles the text if it refuses the cached code.
      const script = new Script(text, { filename: name, cachedData });
      script.runInThisContext()(module, requireAny, host.file, host.folder);
    } catch (error) {
      modules.delete(name);
      throw error;
    }
    return module.exports;
  };
  const requireAny: Require = (name) => {
    const place = own(places, name);
    if (place) return modules.get(name)?.exports ?? run(name, place);
    return own(modules.get(MAIN_NAME)?.exports.chunks, name)?.() ?? host.require(name);
  };
  // A custom sink may use `require.resolve` and the like.
  Object.assign(requireAny, host.require);
  return requireAny(MAIN_NAME);
}

function cachedCode(script: string, path: string): Buffer | undefined {
  try {
    return isForThisNode(startOf(path)) ? unsealed(script, readFileSync(path)) : undefined;
  } catch {
    // The function needs no cache, so it may be missing or unreadable.
    return undefined;
  }
}

function startOf(path: string): Buffer {
  const start = Buffer.alloc(NODE_NAME_BYTES);
  const file = openSync(path, 'r');
  try {
    readSync(file, start, 0, start.length, 0);
  } finally {
    closeSync(file);
  }
  return start;
}
