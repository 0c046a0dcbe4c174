import { gunzipSync, gzipSync } from 'node:zlib';
import type { Change } from '../core/change.js';
import type { Facts, RenameTracker } from '../masks/rename-tracker.js';
import { DocumentKey, FORMAT, type StateHome, type Stored } from '../relay/checkpoint/documents.js';
import type { MaskMemory } from '../relay/masking/mask-types.js';

/** `facts` is gzipped JSON in base64. Existing states hold it in that form. */
type MasksDocument = { readonly format: number; readonly facts: string };

/** Saves what a sink's masks have learnt in the state store. Concurrent calls add to one document. */
export class StoredMaskMemory implements MaskMemory {
  private readonly key: DocumentKey<MasksDocument>;
  /** This was the tracker's version when everything that it knew was last saved. */
  private savedVersion = 0;
  /** This is the document that was read last. */
  private stored: Stored<MasksDocument> | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  /** This read has not begun yet, so all callers that ask for a read in the meantime can share it. */
  private nextRead: Promise<void> | undefined;

  constructor(
    private readonly tracker: RenameTracker,
    home: StateHome,
    sink: string,
  ) {
    this.key = new DocumentKey(
      home,
      `masks#${home.name}#${sink}`,
      (document) => this.isMerged(document) || unpack(document.facts) !== undefined,
    );
  }

  isUnfamiliar(change: Change): boolean {
    return this.tracker.isUnfamiliar(change);
  }

  learn(changes: readonly Change[], others?: readonly Change[]): void {
    this.tracker.learn(changes, others);
  }

  load(): Promise<void> {
    this.nextRead ??= this.enqueue(() => {
      this.nextRead = undefined;
      return this.read();
    });
    return this.nextRead;
  }

  async save(): Promise<void> {
    if (!this.isSaved) await this.enqueue(() => this.write());
  }

  private get isSaved(): boolean {
    return this.savedVersion === this.tracker.version;
  }

  /** Runs one operation at a time. Otherwise the partitions of a call would keep conflicting with each other. */
  private enqueue(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  private async write(): Promise<void> {
    let isDone = this.isSaved;
    while (!isDone) {
      await this.read();
      const { version, facts } = this.tracker;
      const packed = gzipSync(JSON.stringify(facts)).toString('base64');
      isDone = await this.key.swap(this.stored?.version, { format: FORMAT, facts: packed });
      if (isDone) this.savedVersion = version;
    }
  }

  private async read(): Promise<void> {
    const stored = await this.key.read();
    const wasSaved = this.isSaved;
    if (stored && !this.isMerged(stored.document)) this.tracker.merge(unpack(stored.document.facts) as Facts);
    if (wasSaved) this.savedVersion = this.tracker.version;
    this.stored = stored;
  }

  private isMerged({ facts }: MasksDocument): boolean {
    return this.stored !== undefined && facts === this.stored.document.facts;
  }
}

function unpack(text: string): Facts | undefined {
  try {
    return JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString());
  } catch {
    return undefined;
  }
}
