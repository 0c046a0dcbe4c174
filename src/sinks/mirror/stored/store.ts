import { RelayError } from '../../../core/errors.js';
import type { CursorUpdate } from '../../../core/sink.js';
import { LedgerMoved, type LedgerRow } from '../../../core/sink.js';
import { DatabaseError, type Session } from '../../../database/database.js';
import type { Settings } from '../settings.js';
import type { Dialect } from '../target/dialect.js';
import { Catalog } from './catalog.js';
import { type CursorRow, MetadataTables } from './metadata-tables.js';

const NO_ROW: CursorRow = { memo: { highWaters: [] } };

export interface Fence {
  readonly partition: number;
  /**
   * The partition's cursor row must still hold this token. Null means that there must be no row, and undefined that any
   * will do.
   */
  readonly token?: string | null;
  /** The same for the other partitions of a merged batch. */
  readonly others?: readonly Pick<CursorUpdate, 'partition' | 'token'>[];
  /** Runs before anything at all is written. */
  guard?(catalog: Catalog): Promise<void>;
}

/** Runs work on the target in transactions that also store the catalog and a cursor row, all or nothing. */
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

  /** Writes for one topic take turns. */
  exclusively<T>(session: Session, work: () => Promise<T>): Promise<T> {
    return session.exclusively(`dts-relay ${this.settings.context.topic}`, work);
  }

  cursorRow(session: Session, partition: number): Promise<LedgerRow | undefined> {
    const metadata = new MetadataTables(session, this.dialect, this.settings);
    // The row is read under the lock, so that a write whose reply was lost has ended one way or the other.
    return this.exclusively(session, async () =>
      (await metadata.exist()) ? (await metadata.cursors()).get(partition)?.row : undefined,
    );
  }

  /** Takes no lock that a writer waits for. */
  look<T>(session: Session, work: (catalog: Catalog) => Promise<T>): Promise<T> {
    return session.exclusively(`dts-relay ${this.settings.context.topic} look`, async () => {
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

  /** `work` returns its result and the cursor row to store. Throws `LedgerMoved` if the row has another token. */
  async write<T>(
    session: Session,
    fence: Fence,
    work: (catalog: Catalog, cursor: CursorRow) => Promise<[T, CursorRow, ReadonlyMap<number, LedgerRow>?]>,
  ): Promise<T> {
    const cached = this.cache?.catalog.session === session ? this.cache : undefined;
    this.cache = this.view = undefined;
    const { partition, token } = fence;
    try {
      const [result, cache] = await this.exclusively(session, async () => {
        const metadata = cached?.catalog.metadata ?? new MetadataTables(session, this.dialect, this.settings);
        const isThere = metadata.areCreated || (await metadata.exist());
        const cursors = isThere ? await metadata.cursors() : new Map<number, CursorRow>();
        const cursor = cursors.get(partition) ?? NO_ROW;
        if (token !== undefined && (cursor.row?.token ?? null) !== token) throw new LedgerMoved();
        if (fence.others?.some((other) => (cursors.get(other.partition)?.row?.token ?? null) !== other.token))
          throw new LedgerMoved();

        const catalog = cached?.cursors === versionOf(cursors) ? cached.catalog : await this.open(session, metadata);
        this.hasHadStates ||= catalog.statuses().length > 0;
        await fence.guard?.(catalog);
        if (!isThere && token !== undefined) await metadata.create();
        const [value, moved, otherRows = []] = await work(catalog, cursor);
        if (moved !== cursor || catalog.hasChanges) {
          if (!metadata.areCreated) await metadata.create();
          await catalog.save();
          const isStill = moved.row === cursor.row;
          cursors.set(partition, {
            ...moved,
            memo: { ...moved.memo, revision: isStill ? (cursor.memo.revision ?? 0) + 2 : undefined },
          });
          await metadata.saveCursor(partition, cursors.get(partition) as CursorRow);
        }
        for (const [other, row] of otherRows) {
          cursors.set(other, { ...(cursors.get(other) ?? NO_ROW), row });
          await metadata.saveCursor(other, cursors.get(other) as CursorRow);
        }
        return [value, { catalog, cursors: versionOf(cursors) }] as const;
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

function versionOf(cursors: ReadonlyMap<number, CursorRow>): string {
  return [...cursors]
    .map(([partition, { row, memo }]) => `${partition} ${row?.token} ${memo.revision}`)
    .sort()
    .join();
}
