import type { TableName } from '../../core/change.js';
import type { Session } from '../../database/database.js';
import type { Books, Entry } from './books.js';
import { type Alterations, type Dialect, type NewColumn, qualified, type Target, type TargetName } from './dialect.js';
import type { Settings } from './settings.js';

export function keyOf(table: TableName | TargetName): string {
  return JSON.stringify(['database' in table ? table.database : table.schema, table.name]);
}

/** What is known of the source's tables and the target's. It is thrown away whenever anyone else may have written. */
export class Catalog {
  /** Rises whenever a table is altered. */
  version = 0;
  private typed: Entry[] | undefined;
  private readonly entries = new Map<string, Entry | undefined>();
  private readonly targets = new Map<string, Target | undefined>();
  private readonly changed = new Map<string, { source: TableName; entry: Entry | undefined }>();

  constructor(
    readonly session: Session,
    readonly dialect: Dialect,
    readonly settings: Settings,
    readonly books: Books,
  ) {}

  targetNameOf({ database, name }: TableName): TargetName {
    const { into } = this.settings;
    const fill = (template: string, kind: 'schema' | 'table'): string =>
      this.dialect.fitName(
        template.replace(/\{(database|table)\}/g, (_, part) => (part === 'table' ? name : database)),
        kind,
      );
    return {
      schema: into.schema === undefined ? (this.session.schema ?? this.books.schema) : fill(into.schema, 'schema'),
      name: fill(into.table, 'table'),
    };
  }

  /** Nothing if `into` has changed since: what was known was about another target. */
  async entry(source: TableName): Promise<Entry | undefined> {
    if (!this.entries.has(keyOf(source))) {
      const entry = await this.books.entry(source);
      this.entries.set(
        keyOf(source),
        entry && keyOf(entry.target) === keyOf(this.targetNameOf(source)) ? entry : undefined,
      );
    }
    return this.entries.get(keyOf(source));
  }

  /** Is stored with the cursor. */
  setEntry(source: TableName, entry: Entry | undefined): void {
    if (JSON.stringify(entry) === JSON.stringify(this.entries.get(keyOf(source))) && entry) return;
    this.entries.set(keyOf(source), entry);
    this.changed.set(keyOf(source), { source, entry });
  }

  async otherSourceOf(source: TableName, target: TargetName): Promise<TableName | undefined> {
    const unsaved = this.changes.entries.find(
      (entry) => keyOf(entry.target) === keyOf(target) && keyOf(entry.source) !== keyOf(source),
    );
    const other = unsaved?.source ?? (await this.books.otherSourceOf(source, target));
    return other && this.changes.gone.some((gone) => keyOf(gone) === keyOf(other)) ? undefined : other;
  }

  /** Whether a mirror made the table, for any of the sources that are merged in it. */
  async isOurs(target: TargetName): Promise<boolean> {
    return [...this.changes.entries, ...(await this.books.entriesInto(target))].some(
      (entry) => keyOf(entry.target) === keyOf(target) && entry.origin === 'created',
    );
  }

  /** Those that have a `typedAs`. */
  async typedEntries(): Promise<Entry[]> {
    this.typed ??= await this.books.typedEntries();
    const stored = this.typed.filter(({ source }) => !this.changed.has(keyOf(source)));
    return [...stored, ...this.changes.entries.filter(({ typedAs }) => typedAs)];
  }

  get changes(): { entries: Entry[]; gone: TableName[] } {
    const all = [...this.changed.values()];
    return {
      entries: all.flatMap(({ entry }) => entry ?? []),
      gone: all.flatMap(({ source, entry }) => (entry ? [] : [source])),
    };
  }

  async save(): Promise<void> {
    const { entries, gone } = this.changes;
    await this.books.saveEntries(entries, gone);
    if (this.changed.size > 0) this.typed = undefined;
    this.changed.clear();
  }

  async target(name: TargetName): Promise<Target | undefined> {
    if (!this.targets.has(keyOf(name))) this.targets.set(keyOf(name), await this.dialect.describe(this.session, name));
    return this.targets.get(keyOf(name));
  }

  /** After DDL. */
  forgetTargets(): void {
    this.targets.clear();
  }

  async alter(name: TargetName, alterations: Alterations): Promise<void> {
    if (!Object.values(alterations).some((part) => (Array.isArray(part) ? part.length > 0 : part))) return;
    await this.dialect.alterTable(this.session, name, alterations);
    this.version++;
    this.targets.delete(keyOf(name));
  }

  async create(name: TargetName, columns: readonly NewColumn[], key: readonly string[]): Promise<void> {
    await this.dialect.createSchema(this.session, name.schema);
    await this.dialect.createTable(this.session, name, columns, key);
    this.targets.delete(keyOf(name));
  }

  /** Whether any row of the target meets one of the conditions. */
  async hasRow(name: TargetName, conditions: readonly string[] = ['1 = 1']): Promise<boolean> {
    if (conditions.length === 0) return false;
    const sql = `SELECT 1 FROM ${qualified(this.dialect.quote, name)} WHERE ${conditions.join(' OR ')} LIMIT 1`;
    return (await this.session.query(sql)).count > 0;
  }
}
