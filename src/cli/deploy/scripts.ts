// Joins the chunks that every call needs into one script. Each other chunk becomes a script that is compiled on use.
import { basename, resolve } from 'node:path';
import * as esbuild from 'esbuild';

const OUTPUT = {
  // Minifying also keeps the paths of this machine out of the code.
  minify: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'silent',
} as const;

export const BUNDLING = { ...OUTPUT, write: false, bundle: true } as const satisfies esbuild.BuildOptions;

/** A script has no loader for ES modules, so `import()` becomes `require`. */
const AS_SCRIPT = { format: 'cjs', supported: { 'dynamic-import': false } } as const;

const ENTRY = './index.js';

/** Each script is the text of a function that takes `module`, `require`, `__filename` and `__dirname`. */
export interface Scripts {
  /** It exports the handler, and as `chunks` those of its chunks that the later scripts require. */
  readonly main: string;
  readonly later: Readonly<Record<string, string>>;
}

type Chunks = ReadonlyMap<string, esbuild.Metafile['outputs'][string]>;

const nameOf = (path: string): string => `./${basename(path)}`;
const asFunction = (code: string): string =>
  `(function(module,require,__filename,__dirname){var exports=module.exports;return(()=>{${code}})()})`;

export async function scriptsOf(
  files: readonly esbuild.OutputFile[],
  { outputs }: esbuild.Metafile,
  seldomUsed: readonly string[],
): Promise<Scripts> {
  const texts = new Map(files.map(({ path, text }) => [nameOf(path), text]));
  const chunks: Chunks = new Map(Object.entries(outputs).map(([path, chunk]) => [nameOf(path), chunk]));
  // A library imports on demand only what it seldom needs, such as one of the AWS SDK's ways to get credentials.
  const isSeldomUsed = (entry: string): boolean =>
    seldomUsed.includes(resolve(entry)) || /node_modules\/(?:@aws-sdk|@smithy|bowser)\//.test(entry);
  const main = reachedFromEntry(chunks, isSeldomUsed);
  const later = [...chunks.keys()].filter((name) => !main.has(name)).sort();
  const shared = [...new Set(later.flatMap((name) => importsOf(chunks, name)))].filter((name) => main.has(name));

  const scriptOf = async (name: string): Promise<[string, string]> => {
    const { code } = await esbuild.transform(texts.get(name) ?? '', { ...OUTPUT, ...AS_SCRIPT });
    return [name, asFunction(code)];
  };
  return {
    main: asFunction(await joined(new Map([...texts].filter(([name]) => main.has(name))), shared)),
    later: Object.fromEntries(await Promise.all(later.map(scriptOf))),
  };
}

function importsOf(chunks: Chunks, name: string): string[] {
  return (chunks.get(name)?.imports ?? []).filter(({ external }) => !external).map(({ path }) => nameOf(path));
}

function reachedFromEntry(chunks: Chunks, isSeldomUsed: (entry: string) => boolean): Set<string> {
  const reached = new Set([ENTRY]);
  for (const name of reached) {
    for (const { path, kind, external } of chunks.get(name)?.imports ?? []) {
      const isLeftOut = kind === 'dynamic-import' && isSeldomUsed(chunks.get(nameOf(path))?.entryPoint ?? '');
      if (!external && !isLeftOut) reached.add(nameOf(path));
    }
  }
  return reached;
}

async function joined(texts: ReadonlyMap<string, string>, shared: readonly string[]): Promise<string> {
  const setup: esbuild.Plugin['setup'] = (bundler) => {
    bundler.onResolve({ filter: /./ }, ({ path }) =>
      texts.has(path) ? { path, namespace: 'chunk' } : { external: true },
    );
    bundler.onLoad({ filter: /./ }, ({ path }) => ({ contents: texts.get(path) }));
  };
  const loaders = shared.map((name) => `'${name}': () => require('${name}')`);
  const { outputFiles } = await esbuild.build({
    ...BUNDLING,
    ...AS_SCRIPT,
    stdin: { contents: `export * from '${ENTRY}'; export const chunks = { ${loaders.join(', ')} };` },
    plugins: [{ name: 'chunks', setup }],
  });
  return outputFiles[0]?.text ?? '';
}
