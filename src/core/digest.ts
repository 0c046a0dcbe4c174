import { createHash } from 'node:crypto';

/** Hashes the texts into 32 hexadecimal digits. Stored ids are made with this, so the result must never change. */
export function digest(...parts: readonly string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}
