// Names identify cursors, so they depend only on what a job reads and writes, not on its file or statement order.
import { createHash } from 'node:crypto';
import { hasVariable } from '../../core/plan.js';

const MAX_LENGTH = 100;

export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

/** Different texts give different names. */
export function usableName(text: string): string {
  const kept = text.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}_.-]/gu, '');
  if (kept === text && text.length <= MAX_LENGTH) return text;
  return [[...kept].slice(0, MAX_LENGTH - 9).join(''), shortHash(text)].filter(Boolean).join('-');
}

export function relayName(topic: string, group: string | undefined): string {
  const name = group === undefined ? topic : `${topic}.${group}`;
  return hasVariable(name) ? name : usableName(name);
}
