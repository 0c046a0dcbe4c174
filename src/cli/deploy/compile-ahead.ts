// A program that compiles the script on its input, and writes the cache file for it. It never runs the script.
import { buffer } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { sealed } from '../../runtime/cache-file.js';
import { MAIN_NAME } from '../../runtime/loader.js';

const text = (await buffer(process.stdin)).toString();
// V8 would otherwise leave each function until its first call. The cache records the flags, so this one is set back.
setFlagsFromString('--no-lazy');
const script = new Script(text, { filename: MAIN_NAME });
setFlagsFromString('--lazy');
process.stdout.write(sealed(text, script.createCachedData()));
