import type { Json } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';

/** This store is for trials and tests. It keeps documents as text, so they behave as in every other store. */
export class MemoryStore implements Store {
  private readonly documents = new Map<string, { version: number; text: string }>();

  async read(key: string): Promise<Versioned | undefined> {
    const stored = this.documents.get(key);
    return stored && { version: stored.version, value: JSON.parse(stored.text) };
  }

  async swap(key: string, version: number | undefined, value: Json): Promise<boolean> {
    if (this.documents.get(key)?.version !== version) return false;
    this.documents.set(key, { version: (version ?? 0) + 1, text: JSON.stringify(value) });
    return true;
  }

  close(): void {}
}
