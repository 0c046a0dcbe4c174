// Binding a table takes far longer than applying a row. So the target is asked about all tables of a batch at once, and
// a binding serves later transactions too, for as long as making it again would come to the same.
import type { Change, RowChange, Table } from '../../../core/change.js';
import type { SourceTable } from '../../../core/table-source.js';
import type { Catalog } from '../stored/catalog.js';
import { bind } from './binding.js';
import type { RowContext } from './drift.js';
import type { Binding } from './images.js';

/** This is a binding, with all that it was made from. */
interface Kept {
  readonly binding: Binding;
  /** This is the catalog's revision from before the binding was made, so one that changed anything is made again. */
  readonly revision: number;
  readonly context: RowContext;
  readonly present: SourceTable | undefined;
}

const keptByCatalog = new WeakMap<Catalog, WeakMap<Table, Kept>>();

/** Binds the tables of one transaction. */
export class Binder {
  private readonly kept: WeakMap<Table, Kept>;
  private hasReadAhead = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly changes: readonly Change[],
    private readonly mostTables: number,
  ) {
    this.kept = keptByCatalog.get(catalog) ?? new WeakMap();
    keptByCatalog.set(catalog, this.kept);
  }

  async bind(change: RowChange, context: RowContext): Promise<Binding> {
    const { catalog } = this;
    const { provesTables, context: sinkContext } = catalog.settings;
    const { table } = change;
    const present = provesTables && catalog.selects(table) ? await sinkContext.describeSource?.(table) : undefined;
    const { revision } = catalog;
    const old = this.kept.get(table);
    if (old?.revision === revision && old.present === present && isSameContext(old.context, context))
      return old.binding;

    if (!this.hasReadAhead) await catalog.readAhead(this.comingTables());
    this.hasReadAhead = true;
    const binding = await bind(catalog, change, context);
    if (this.mayKeep(binding, context)) this.kept.set(table, { binding, revision, context, present });
    return binding;
  }

  /** In these cases, binding also depends on the target's rows or on the change's time. */
  private mayKeep({ table, target }: Binding, { isReplay, isInLoad }: RowContext): boolean {
    const { catalog } = this;
    if (isReplay || isInLoad || catalog.entries.get(table)?.pending) return false;
    return !(catalog.settings.reloads && target.isOrderSensitive);
  }

  /** Returns the tables that the transaction can reach. It ends before any statement. */
  private comingTables(): Table[] {
    const tables = new Set<Table>();
    for (const change of this.changes) {
      if (change.op === 'ddl' || tables.size >= this.mostTables) break;
      tables.add(change.table);
    }
    return [...tables];
  }
}

function isSameContext(a: RowContext, b: RowContext): boolean {
  return (Object.keys(a) as (keyof RowContext)[]).every((field) => a[field] === b[field]);
}
