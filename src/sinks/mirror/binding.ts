// Matches a source table, as its rows describe it, with its target; creates the target, or says why they cannot match.
import type { Cell, Column, RowChange, Table } from '../../core/change.js';
import { parseDataType } from '../../sql/column-definition.js';
import type { Entry, KnownColumn } from './books.js';
import { type Catalog, keyOf } from './catalog.js';
import { type Dialect, findColumn, type NewColumn, noAlterations, type Target, type TargetColumn } from './dialect.js';
import { followWidening, refuseCascades, sourceTypesOf } from './exact-types.js';
import { Halt, label } from './faults.js';
import { followKey } from './keys.js';
import { projectionOf } from './projection.js';
import { respell } from './spelling.js';
import { encodeCell, FAMILIES, isBytes, Misfit } from './values.js';
import { holds, isOfKind, keepsValues } from './widening.js';

/** With `deletes: soft`, when the source deleted the row. */
const DELETED_AT = '_deleted_at';

export interface Binding {
  readonly table: Table;
  readonly target: Target;
  /** For each of the source's; none where the target computes it. */
  readonly columns: readonly (TargetColumn | undefined)[];
  /** Indexes into `columns`. */
  readonly key: readonly number[] | null;
  /** The target has a unique index on just that key. */
  readonly isIndexed: boolean;
  /** The target has columns that no change fills. */
  readonly hasOwnColumns: boolean;
  readonly deletedAt: TargetColumn | undefined;
  /** Decimals whose scale we had to take from a value, in a target that has a fixed one. */
  readonly inferred: readonly number[];
  /** FLOATs of an older shape, which the source has since made DOUBLEs. */
  readonly doubled: readonly number[];
  readonly wasCreated: boolean;
}

export interface Circumstances {
  readonly partitionCount: number;
  /** Rows of an older shape can still come: from another shard or partition, or in a replay. */
  readonly allowsOlderShapes: boolean;
  readonly isReplay: boolean;
  /** The target began empty in this replay. */
  readonly isRebuilt: boolean;
  /** The table will be loaded afresh, which corrects whatever its old rows hold. */
  readonly isReloading: boolean;
}

export function sameName(a: { name: string }, b: { name: string }): boolean {
  return a.name.toLowerCase() === b.name.toLowerCase();
}

/** The target's column for `deletes: soft`, if that is set and it has one. */
export function deletedAtOf({ dialect, settings }: Catalog, target: Target): TargetColumn | undefined {
  return settings.deletes === 'soft' ? findColumn(dialect, target, DELETED_AT) : undefined;
}

function knownOf({ name, type, declared }: Column): KnownColumn {
  return { name, type, dataType: parseDataType(declared) };
}

function fractionLength(cell: Cell): number {
  return typeof cell === 'string' ? (cell.split('.')[1]?.length ?? 0) : 0;
}

/** A column as DDL added it. The default stays, for rows of the old shape that arrive later. */
export function addedColumn(dialect: Dialect, column: KnownColumn): NewColumn {
  const fill = column.added?.fill ?? null;
  const type = dialect.typeFor(column, { hasDefault: fill !== null });
  const name = dialect.fitName(column.name, 'column');
  return {
    name,
    type: type.type,
    default: defaultOf(dialect, column, { ...type, name, isNullable: true, hasDefault: false, isGenerated: false }),
  };
}

export function defaultOf(
  dialect: Dialect,
  { name, type, added }: KnownColumn,
  target: TargetColumn,
): string | undefined {
  try {
    const value = encodeCell(dialect, added?.fill ?? null, type, target);
    return value === null ? undefined : dialect.literal(value, target);
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    throw new Halt(`The value that the source gave old rows in column ${name} ${error.message}.`, error.nextStep);
  }
}

export async function bind(catalog: Catalog, change: RowChange, circumstances: Circumstances): Promise<Binding> {
  const { dialect, settings } = catalog;
  const { table } = change;
  const source = { database: table.database, name: table.name };
  const name = catalog.targetNameOf(source);
  const key = keyIndexes(catalog, table);
  if (!(await catalog.entry(source))) await respell(catalog, source);
  const known = await catalog.entry(source);
  const isMissing = !(await catalog.target(name));
  await refuseCascades(catalog, table);

  if (!known?.isComplete && settings.keepsApart) {
    const other = await catalog.otherSourceOf(source, name);
    if (other && label(other) !== label(source)) {
      throw new Halt(
        `Both ${label(other)} and ${label(source)} would go to ${label(name)}.`,
        "Change the sink's into, or leave one of them out of its tables.",
      );
    }
  }
  const wasThere = known?.origin === 'created' || known?.origin === 'found';
  if (isMissing && wasThere) {
    throw new Halt(
      `The target ${label(name)} is gone, and with it the rows that were mirrored.`,
      'Restore it, or to begin it afresh run "dts-relay seek --partition N --to earliest" and then "dts-relay backfill".',
    );
  }
  const origin = isMissing || known?.origin === 'creating' ? 'created' : wasThere ? known.origin : 'found';
  const entry: Entry = { source, target: name, columns: [], isComplete: false, partitions: [], ...known, origin };
  // MySQL commits this with the new table, so that it is still known as ours if the rows then fail.
  if (isMissing && dialect.commitsDdl) await catalog.books.saveEntries([{ ...entry, origin: 'creating' }], []);
  if (isMissing) await create(catalog, change, key, entry.columns);
  else if (origin === 'created') await followWidening(catalog, table, (await catalog.target(name)) as Target);
  const columns = await reconcile(catalog, table, entry, circumstances);
  const sourceKey = await followKey(catalog, table, key ?? [], entry, circumstances);
  catalog.setEntry(source, {
    ...entry,
    columns,
    isComplete: true,
    key: sourceKey,
    hasKeyChanged: entry.hasKeyChanged || (entry.key && String(entry.key) !== String(sourceKey)) || undefined,
    typedAs: entry.typedAs && keyOf(entry.typedAs) !== keyOf(source) ? entry.typedAs : undefined,
    projection: projectionOf(table),
  });

  const target = (await catalog.target(name)) as Target;
  const bound = table.columns.map((column) => findColumn(dialect, target, column.name));
  const deletedAt = deletedAtOf(catalog, target);
  if (settings.deletes === 'soft' && (!deletedAt || bound.includes(deletedAt))) {
    throw new Halt(
      `Soft deletes need a column ${DELETED_AT} in ${label(name)}, and none of that name in the source.`,
      'Add it as a timestamp that may be NULL.',
    );
  }
  const indexesOf = (test: (column: Column, index: number) => boolean): number[] =>
    table.columns.flatMap((column, index) => (test(column, index) ? [index] : []));
  const unscaled = indexesOf(
    ({ type, declared }, i) => type === 'decimal' && !declared && bound[i]?.scale !== undefined,
  );
  const keyNames = key?.map((index) => bound[index]?.name);
  return {
    table,
    target,
    columns: bound.map((column) => (column?.isGenerated ? undefined : column)),
    key,
    isIndexed: target.uniqueKeys.some(
      (names) => names.length === keyNames?.length && names.every((part) => keyNames.includes(part)),
    ),
    hasOwnColumns: target.columns.some((column) => !bound.includes(column) && column !== deletedAt),
    deletedAt,
    inferred:
      unscaled.length === 0 || origin === 'created' || (settings.mayMerge && (await catalog.isOurs(name)))
        ? unscaled
        : [],
    doubled: indexesOf(
      (sent) => sent.type === 'float' && columns.some((column) => column.type === 'double' && sameName(column, sent)),
    ),
    wasCreated: isMissing,
  };
}

/** Widens the decimals for which this row has more digits than the first had. Answers whether it did. */
export async function widenDecimals(
  catalog: Catalog,
  { inferred, columns, target }: Binding,
  { after }: RowChange,
): Promise<boolean> {
  const narrow = inferred.filter(
    (index) => fractionLength(after?.[index]) > (columns[index]?.scale ?? 0) && (columns[index]?.scale ?? 0) < 30,
  );
  if (narrow.length === 0) return false;
  const retype = narrow.map((index) => {
    const old = columns[index] as TargetColumn;
    return {
      old,
      name: old.name,
      type: catalog.dialect.typeFor({ type: 'decimal', scale: fractionLength(after?.[index]) }).type,
    };
  });
  await catalog.alter(target, { ...noAlterations(), retype });
  return true;
}

function keyIndexes({ settings }: Catalog, table: Table): readonly number[] | null {
  const names = settings.isHistory ? undefined : settings.keyOf(table, table.key !== null);
  return (
    names?.map((name) => {
      const index = table.columns.findIndex((column) => sameName(column, { name }));
      if (index >= 0) return index;
      throw new Halt(`The sink's key names column ${name}, which ${label(table)} does not have.`, 'Correct key.');
    }) ?? table.key
  );
}

async function create(
  catalog: Catalog,
  { table, after, before }: RowChange,
  key: readonly number[] | null,
  expected: readonly KnownColumn[],
): Promise<void> {
  const { dialect, settings } = catalog;
  const keyShare = key?.filter((index) => /text|binary|unknown/.test(table.columns[index]?.type ?? '')).length || 1;
  const exact = settings.mayMerge ? [] : await sourceTypesOf(catalog, table);
  const columns = table.columns.map((column, index): NewColumn => {
    const added = expected.find((other) => sameName(other, column));
    if (added && !key?.includes(index)) return addedColumn(dialect, added);
    const dataType = exact[index];
    const wanted = {
      ...knownOf(column),
      ...(dataType && { type: dataType.type, dataType }),
      scale: fractionLength((after ?? before)?.[index]),
    };
    const { type } = dialect.typeFor(wanted, { keyShare: key?.includes(index) ? keyShare : undefined });
    return { name: dialect.fitName(column.name, 'column'), type: (dataType && dialect.exactType(dataType)) ?? type };
  });
  const keyNames = key?.map((index) => columns[index]?.name ?? '') ?? [];
  for (const added of expected)
    if (!table.columns.some((column) => sameName(column, added))) columns.push(addedColumn(dialect, added));
  if (settings.deletes === 'soft')
    columns.push({ name: DELETED_AT, type: dialect.typeFor({ type: 'timestamp' }).type });
  await catalog.create(catalog.targetNameOf(table), columns, keyNames);
}

/** Compares the row's columns with those last seen, and returns what is known now. */
async function reconcile(
  catalog: Catalog,
  table: Table,
  entry: Entry,
  circumstances: Circumstances,
): Promise<readonly KnownColumn[]> {
  const { dialect, settings } = catalog;
  const { allowsOlderShapes, isReplay, isReloading, partitionCount } = circumstances;
  const target = (await catalog.target(entry.target)) as Target;
  const accepts = isReloading || settings.options.drift === 'accept';
  const alterations = noAlterations();
  const untyped: [TargetColumn, KnownColumn][] = [];
  const drift = (what: string): Halt =>
    new Halt(
      `${what}, and no DDL has said so. An online schema change does this, and the mirror's old rows may now be wrong.`,
      `Alter ${label(target)} to match the source and correct its old rows, and the mirror goes on; or set backfill.url, and the table is reloaded by itself; or set the sink's drift to accept, which leaves old rows as they are.`,
      partitionCount > 1,
      entry.source,
    );

  const columns = table.columns.map((sent): KnownColumn => {
    const column = knownOf(sent);
    const known = entry.columns.find((other) => sameName(other, column));
    const existing = findColumn(dialect, target, column.name);
    if (!existing) {
      if (isReplay || !accepts) {
        throw known || !entry.isComplete || isReplay
          ? new Halt(
              `The target ${label(target)} has no column ${column.name}.`,
              'Add the column, and fill it for the rows that are there.',
              partitionCount > 1,
              entry.origin === 'created' && !isReplay ? entry.source : undefined,
            )
          : drift(`Column ${column.name} has appeared in ${label(table)}`);
      }
      alterations.add.push(addedColumn(dialect, column));
      return column;
    }
    if (column.type === 'unknown' || (isReplay && known && known.type !== 'unknown')) return known ?? column;
    if (allowsOlderShapes && column.type === 'float' && known?.type === 'double') return known;
    const retype = (): void => {
      alterations.retype.push({ old: existing, name: existing.name, type: dialect.typeFor(column).type });
    };
    if (!known || known.type === 'unknown') {
      if (existing.family === 'text' && isBytes(FAMILIES[column.type])) untyped.push([existing, column]);
      return { ...known, ...column };
    }
    if (known.type !== column.type && !isOfKind(existing, column.type)) {
      if (allowsOlderShapes && keepsValues(column.type, known.type)) return known;
      if (accepts && keepsValues(known.type, column.type)) retype();
      else if (isReloading) {
        alterations.drop.push(existing.name);
        alterations.add.push(addedColumn(dialect, column));
      } else throw drift(`Column ${column.name} of ${label(table)} has changed from ${known.type} to ${column.type}`);
    } else if (
      entry.origin === 'created' &&
      column.dataType &&
      !holds(existing, column) &&
      JSON.stringify(known.dataType) !== JSON.stringify(column.dataType)
    ) {
      if (!table.key?.some((index) => table.columns[index] === sent)) retype();
    }
    return {
      ...known,
      type: column.type,
      dataType: column.dataType ?? (known.type === column.type ? known.dataType : undefined),
    };
  });

  for (const known of entry.columns.filter((other) => !columns.some((column) => sameName(column, other)))) {
    const existing = findColumn(dialect, target, known.name);
    if (isReplay || (known.added && allowsOlderShapes)) columns.push(known);
    else if (existing && isReloading && !settings.mayMerge) alterations.drop.push(existing.name);
    else if (existing && !accepts) throw drift(`Column ${known.name} has vanished from ${label(table)}`);
  }
  // Alibaba tells text from bytes only in a value, so a column that began with NULLs was made as text.
  for (const [old, column] of untyped) {
    const isOurs = entry.origin === 'created' || settings.mayMerge || accepts;
    if (!isOurs || (await catalog.hasRow(target, [`${dialect.quote.name(old.name)} IS NOT NULL`]))) continue;
    alterations.retype.push({ old, name: old.name, type: dialect.typeFor(column).type, isEmpty: true });
  }
  await catalog.alter(target, alterations);
  // A replayed row may have a column that is long gone.
  return isReplay && entry.isComplete
    ? columns.filter((column) => entry.columns.some((known) => sameName(known, column)))
    : columns;
}
