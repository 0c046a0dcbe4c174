import { configError } from '../../core/errors.js';

/** With the longest names, an object's key then stays under 1,024 bytes. */
const MAX_PREFIX_BYTES = 300;

export function checkBucket(bucket: string, key: string): string {
  if (/^[A-Za-z0-9][\w.-]{1,254}$/.test(bucket)) return bucket;
  throw configError(`${key} is not the name of a bucket.`, 'Write the name alone, with no s3:// and no folder.');
}

/** The result is empty, or ends in one slash. */
export function folderOf(prefix: string): string {
  const parts = prefix.split('/').filter(Boolean);
  return parts.map((part) => `${part}/`).join('');
}

export function parsePrefix(prefix: string, key: string): string {
  const folder = folderOf(prefix);
  if (Buffer.byteLength(folder) <= MAX_PREFIX_BYTES && !/\p{Cc}|(?:^|\/)\.\.?\/|:\//u.test(folder)) return folder;
  throw configError(
    `${key} is not a usable folder.`,
    `Write up to ${MAX_PREFIX_BYTES} bytes, as in changes/shop, with no s3:// and no "." or ".." between slashes.`,
  );
}
