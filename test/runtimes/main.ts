// Runs built functions of both formats on another Node: npm run runtime -- NODE, or -- EMULATOR [FLAGS] NODE
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FORMAT_NAMES } from '../../src/core/change.js';
import { checkRuntime } from './check.js';

const command = process.argv.slice(2);
if (command.length === 0) {
  console.error('Usage: npm run runtime -- NODE, or a command line that ends with a Node');
  process.exit(2);
}
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
for (const format of FORMAT_NAMES) {
  const folder = mkdtempSync(join(tmpdir(), 'dts-relay-'));
  try {
    for (const line of await checkRuntime(command, format, folder)) console.log(line);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
