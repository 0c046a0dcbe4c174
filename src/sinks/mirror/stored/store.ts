import { RelayError } from '../../../core/errors.js';
import { type CursorRecord, CursorRowMoved } from '../../../core/sink.js';
import { DatabaseError, exclusively, type Session } from '../../../database/database.js';
import type { Settings } from '../settings.js';
import type { Dialect } from '../target/dialect.js';
import { Catalog } from './catalog.js';
import { CursorRows } from './cursor-rows.js';
import { MetadataTables } from './metadata-tables.js';

export interface Fence {
  /** If only the catalog changes, this partition's row tells other calls so. */
  readonly partition: number;
  /** Each of these cursor rows must still hold its token. Null means that there must be no row. */
  readonly tokens?: readonly { readonly partition: number; readonly token: string | null }[];
  /** Runs before anything at all is written. */
  guard?(catalog: Catalog): Promise<void>;
  /** Runs the write under the lock, all or nothing. By default that is a transaction of its own. */
  atomically?<T>(write: () => Promise<T>): Promise<T>;
}

/** Runs work on the target in transactions that also store the catalog and the cursor rows, all or nothing. */
export class TargetStore {
  /** Some table has been in another state than `following` during this call. */
  hasHadStates = false;
  /** The cache is valid while the session is the same and the cursor rows are as this sink left them. */
  private cache: { readonly catalog: Catalog; readonly cursors: string } | undefined;
  /** This catalog is for reading. It is dropped after a write of ours, or an error that may come from someone else's. */
  private view: Catalog | undefined;

  constructor(
    private readonly dialect: Dialect,
    private readonly settings: Settings,
  ) {}

  /** Returns the catalog as the last write left it. */
  get catalog(): Catalog | undefined {
    return this.cache?.catalog;
  }

  forget(): void {
    this.cache = this.view = undefined;
    this.hasHadStates = false;
  }

  /** What was stored last has been rolled back. */
  dropCache(): void {
    this.cache = undefined;
  }

  /** Writes for one topic take turns under this lock. */
  get lock(): string {
    return `dts-relay ${this.settings.context.topic}`;
  }

  cursorRow(session: Session, partition: number): Promise<CursorRecord | undefined> {
    const metadata = new MetadataTables(session, this.dialect, this.settings);
    // The row is read under the lock, so that a write whose reply was lost has ended one way or the other.
    return exclusively(session, this.lock, async () =>
      (await metadata.exist()) ? (await metadata.cursors()).get(partition)?.row : undefined,
    );
  }

  /** Takes no lock that a writer waits for. */
  look<T>(session: Session, work: (catalog: Catalog) => Promise<T>): Promise<T> {
    return exclusively(session, `${this.lock} look`, async () => {
      let catalog = this.view;
      this.view = undefined;
      if (catalog?.session !== session) {
        const metadata = new MetadataTables(session, this.dialect, this.settings);
        await metadata.exist();
        catalog = await this.open(session, metadata);
      }
      const result = await work(catalog);
      this.view = catalog;
      return result;
    });
  }

  /** Stores what `work` changes in the catalog and the cursor rows. Throws `CursorRowMoved` if a row has another token. */
  async write<T>(
    session: Session,
    fence: Fence,
    work: (catalog: Catalog, cursors: CursorRows) => Promise<T>,
  ): Promise<T> {
    const cached = this.cache?.catalog.session === session ? this.cache : undefined;
    this.cache = this.view = undefined;
    const { partition, tokens } = fence;
    const atomically: NonNullable<Fence['atomically']> =
      fence.atomically ?? ((write) => exclusively(session, this.lock, write));
    try {
      const [result, cache] = await atomically(async () => {
        const metadata = cached?.catalog.metadata ?? new MetadataTables(session, this.dialect, this.settings);
        const isThere = metadata.areCreated || (await metadata.exist());
        const cursors = new CursorRows(isThere ? await metadata.cursors() : new Map());
        if (tokens?.some((one) => (cursors.get(one.partition).row?.token ?? null) !== one.token))
          throw new CursorRowMoved();

        const catalog = cached?.cursors === cursors.version ? cached.catalog : await this.open(session, metadata);
        this.hasHadStates ||= catalog.statuses().length > 0;
        await fence.guard?.(catalog);
        if (!isThere && tokens) await metadata.create();
        const value = await work(catalog, cursors);
        catalog.forgetReadAhead();
        if (catalog.hasChanges) cursors.note(partition, {});
        if (cursors.changed.length > 0) {
          await catalog.save();
          await metadata.saveCursors(cursors.changed);
        }
        return [value, { catalog, cursors: cursors.version }] as const;
      });
      this.cache = cache;
      return result;
    } catch (error) {
      // Someone may have altered or restored the target since we looked. Only a fresh look justifies a halt.
      const isVerdict = error instanceof RelayError || (error instanceof DatabaseError && error.kind === 'statement');
      if (cached && isVerdict) return this.write(session, fence, work);
      throw error;
    }
  }

  private async open(session: Session, metadata: MetadataTables): Promise<Catalog> {
    const documents = metadata.areCreated ? await metadata.documents() : [];
    return new Catalog(session, this.dialect, this.settings, metadata, documents);
  }
}
