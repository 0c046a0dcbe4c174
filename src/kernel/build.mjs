// Compiles assembly/ into binary.generated.ts. As a module, the kernel goes into every bundle with no loader.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import asc from 'assemblyscript/asc';

const folder = fileURLToPath(new URL('.', import.meta.url));
const settings = [
  ...['--optimizeLevel', '3', '--shrinkLevel', '0', '--enable', 'simd'],
  // The kernel makes no object, so it needs no garbage collector. Its constants lie after the arrays of layout.ts.
  ...['--runtime', 'stub', '--memoryBase', '1024', '--initialMemory', '1', '--noAssert', '--use', 'abort='],
];

const { error } = await asc.main(['assembly/index.ts', '--baseDir', folder, '--outFile', 'kernel.wasm', ...settings], {
  stderr: process.stderr,
  writeFile(_name, binary) {
    const text = `export const BINARY: string = '${Buffer.from(binary).toString('base64')}';\n`;
    writeFileSync(new URL('binary.generated.ts', import.meta.url), text);
  },
});
if (error) throw error;
