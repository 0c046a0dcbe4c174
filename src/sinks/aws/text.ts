import { createHash } from 'node:crypto';
import type { OutputMessage } from '../../outputs/output.js';

/** Returns 32 characters that every service accepts as a key or an id. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

/** Wraps other text in a JSON object, for a destination that accepts only those. */
export function asJsonObject(message: OutputMessage, isJson: boolean): string {
  return isJson ? message.text : JSON.stringify({ id: message.id, sequence: message.sequence, text: message.text });
}
