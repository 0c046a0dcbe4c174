// A state file is one JSON object, with a member for each document. This is a stored format.
import type { Versioned } from '../../core/store.js';

/** A document is kept as text. So it is turned into text only when it changes, and each reader gets its own copy. */
export interface Member {
  readonly version: number;
  readonly text: string;
}

export interface Contents {
  readonly bytes: Buffer | undefined;
  readonly members: ReadonlyMap<string, Member>;
}

export const NO_FILE: Contents = { bytes: undefined, members: new Map() };

export function memberOf(document: Versioned): Member {
  return { version: document.version, text: JSON.stringify(document, null, 1) };
}

export function bytesOf(members: Contents['members']): Buffer {
  const texts = [...members].map(([key, { text }]) => `${JSON.stringify(key)}: ${text}`);
  return Buffer.from(`{\n${texts.join(',\n')}\n}`);
}

/** Returns undefined if the bytes are not a state file. */
export function parseContents(bytes: Buffer): Contents | undefined {
  try {
    const documents: Record<string, Versioned> = JSON.parse(new TextDecoder().decode(bytes));
    if (typeof documents !== 'object' || Array.isArray(documents)) return undefined;
    const members = new Map(Object.entries(documents).map(([key, document]) => [key, memberOf(document)]));
    return [...members.values()].every(({ version }) => version > 0) ? { bytes, members } : undefined;
  } catch {
    // The parser's own message quotes the file.
    return undefined;
  }
}
