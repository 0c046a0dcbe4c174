// The file that holds V8's compiled code for a script: a seal, and then V8's own bytes.
import { createHash } from 'node:crypto';

export const CACHE_FILE = 'index.cache';

/** V8 copies its bytes unless they begin at a multiple of 8. */
export const NODE_NAME_BYTES = 128;
const DIGEST_BYTES = 32;

/**
 * V8 checks its version and its flags, but only the length of the source. It checks neither the architecture nor the
 * bytes themselves, and wrong ones can crash it. So the file begins with the name of its Node, and a digest of both.
 */
const NODE_NAME = Buffer.alloc(NODE_NAME_BYTES, ' ');
NODE_NAME.write(`${process.arch} ${process.platform} ${process.version} ${process.versions.v8}`);

function digestOf(script: string, code: Buffer): Buffer {
  return createHash('sha256').update(`${script.length}\n`).update(script).update(code).digest();
}

export function sealed(script: string, code: Buffer): Buffer {
  return Buffer.concat([NODE_NAME, digestOf(script, code), code]);
}

export function isForThisNode(start: Buffer): boolean {
  return NODE_NAME.equals(start.subarray(0, NODE_NAME_BYTES));
}

/** Returns V8's bytes if this very Node made them of this very script, and they are undamaged. */
export function unsealed(script: string, file: Buffer): Buffer | undefined {
  const digest = file.subarray(NODE_NAME_BYTES, NODE_NAME_BYTES + DIGEST_BYTES);
  const code = file.subarray(NODE_NAME_BYTES + DIGEST_BYTES);
  return isForThisNode(file) && digest.equals(digestOf(script, code)) ? code : undefined;
}
