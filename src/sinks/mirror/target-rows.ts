import type { Cell, RowChange, Table } from '../../core/change.js';
import { isoSeconds } from '../../core/clock.js';
import type { KeyPage } from '../../core/sink.js';
import { copiesOf } from '../../schema/projection.js';
import type { Catalog } from './stored/catalog.js';
import {
  EVERY_ROW,
  findColumn,
  NO_ROW,
  qualified,
  type Target,
  type TargetColumn,
  type Value,
} from './target/dialect.js';
import { aliveIn, deletedAtOf } from './target/soft-deletes.js';
import { encodeCell, UnfitValue } from './target/values.js';

/** A CASE compares each row that is found with each that was asked for. */
const ROWS_A_QUERY = 100;

interface Keyed {
  readonly target: Target;
  /** These columns are in the order of the source's key. */
  readonly key: readonly TargetColumn[];
}

/** Looks at what a mirror holds, for a backfill or a comparison with the source. */
export class TargetRows {
  constructor(private readonly catalog: Catalog) {}

  async keys(table: Table, after: readonly string[] | undefined, limit: number): Promise<KeyPage> {
    const keyed = await this.keyed(table);
    if (!keyed || 'why' in keyed) return keyed ?? { keys: [] };
    const { dialect, session } = this.catalog;
    const { target, key } = keyed;
    const where = [...aliveIn(this.catalog, target), ...(after ? [dialect.isAfter(key, after)] : []), EVERY_ROW].join(
      ' AND ',
    );
    const list = key.map((column, i) => `${dialect.asValue(column)} AS c${i}`).join(', ');
    const order = key.map(({ name }) => `t.${dialect.quote.name(name)}`).join(', ');
    const { rows } = await session.query(
      `SELECT ${list} FROM ${qualified(dialect.quote, target)} AS t WHERE ${where} ORDER BY ${order} LIMIT ${limit}`,
    );
    const values = rows.map((row) => key.map((_, i) => row[`c${i}`] ?? ''));
    return {
      keys: values.map((row) => key.map((column, i) => dialect.decode(row[i] ?? '', column))),
      last: values.at(-1),
    };
  }

  async has(table: Table, keys: readonly (readonly Cell[])[]): Promise<boolean[]> {
    const keyed = await this.keyed(table);
    if (!keyed || 'why' in keyed) return keys.map(() => false);
    const rows = keys.map((cells) => ({ key: this.valuesOf(table, keyed, cells), conditions: [] }));
    return (await this.match(keyed, rows)).map((verdict) => verdict === 'same');
  }

  /** Returns how many there were. */
  async remove(table: Table, keys: readonly (readonly Cell[])[]): Promise<number> {
    const { dialect, session, settings } = this.catalog;
    const keyed = await this.keyed(table);
    const found = await this.has(table, keys);
    if (!keyed || 'why' in keyed || !found.includes(true)) return 0;
    const { target, key } = keyed;
    const rows = keys.filter((_, i) => found[i]).map((cells) => this.valuesOf(table, keyed, cells));
    const mark = deletedAtOf(this.catalog, target);
    if (mark) {
      const now = encodeCell(dialect, isoSeconds(Math.floor(settings.context.clock.now() / 1000)), 'timestamp', mark);
      await dialect.update(
        session,
        { target, columns: [...key, mark], rows: rows.map((row) => [...row, now]) },
        key.length,
      );
    } else {
      await dialect.delete(session, { target, columns: key, rows });
    }
    return rows.length;
  }

  /** The changes are loaded rows of one table. The target compares them itself, so its own types decide. */
  async compare(changes: readonly RowChange[]): Promise<('same' | 'differs' | 'missing')[]> {
    const { dialect } = this.catalog;
    const table = changes[0]?.table;
    const target = table && (await this.catalog.target(this.catalog.targetNameOf(table)));
    const columns = table?.columns.map(({ name }) => target && findColumn(dialect, target, name)) ?? [];
    const key = table?.key?.flatMap((index) => columns[index] ?? []) ?? [];
    if (!table || !target || key.length !== table.key?.length) return changes.map(() => 'missing');

    const rows = changes.map(({ after }) => {
      const values = table.columns.map(({ type }, i) => {
        const column = columns[i];
        try {
          return column && encodeCell(dialect, after?.[i] ?? null, type, column);
        } catch (error) {
          if (error instanceof UnfitValue) return undefined;
          throw error;
        }
      });
      const conditions = values.map((value, i) =>
        value === undefined ? NO_ROW : dialect.isIdentical(columns[i] as TargetColumn, value),
      );
      return { key: table.key?.map((index) => values[index] ?? null) ?? [], conditions };
    });
    return this.match({ target, key }, rows);
  }

  private async match(
    { target, key }: Keyed,
    rows: readonly { key: readonly Value[]; conditions: readonly string[] }[],
  ): Promise<('same' | 'differs' | 'missing')[]> {
    const { dialect, session } = this.catalog;
    const verdicts = rows.map((): 'same' | 'differs' | 'missing' => 'missing');
    for (let from = 0; from < rows.length; from += ROWS_A_QUERY) {
      const some = rows.slice(from, from + ROWS_A_QUERY);
      const each = (test: (column: TargetColumn, value: Value) => string): string[] =>
        some.map((row) => `(${key.map((column, i) => test(column, row.key[i] ?? null)).join(' AND ')})`);
      // Rows are found by the index and its collation, and then told apart exactly.
      const alike = each((column, value) => `${dialect.quote.name(column.name)} = ${dialect.literal(value, column)}`);
      const cases = each((column, value) => dialect.isIdentical(column, value)).map(
        (isKey, i) =>
          `WHEN ${isKey} THEN CASE WHEN ${some[i]?.conditions.join(' AND ') || EVERY_ROW} THEN ${2 * i} ELSE ${2 * i + 1} END`,
      );
      const where = [`(${alike.join(' OR ')})`, ...aliveIn(this.catalog, target)].join(' AND ');
      const found = await session.query(
        `SELECT CASE ${cases.join(' ')} END AS code FROM ${qualified(dialect.quote, target)} WHERE ${where}`,
      );
      for (const { code } of found.rows)
        if (code !== null) verdicts[from + (Number(code) >> 1)] = Number(code) % 2 ? 'differs' : 'same';
    }
    return verdicts;
  }

  /** Tells whether a load leaves no row that the sink should not have. */
  async isPrunable(table: Table): Promise<boolean> {
    const keyed = await this.keyed(table);
    return this.catalog.settings.deletes === 'ignore' || !keyed || !('why' in keyed);
  }

  private valuesOf(table: Table, { key }: Keyed, cells: readonly Cell[]): Value[] {
    return key.map((column, i) =>
      encodeCell(this.catalog.dialect, cells[i] ?? null, table.columns[table.key?.[i] ?? -1]?.type ?? 'text', column),
    );
  }

  /** Returns undefined if the target has no such table, and a reason if its rows may belong to other tables. */
  private async keyed(table: Table): Promise<Keyed | { why: string } | undefined> {
    const { catalog } = this;
    const { dialect, settings } = catalog;
    const target = await catalog.target(catalog.targetNameOf(table));
    if (!target) return undefined;
    const entry = catalog.entry(table);
    if (settings.deletes === 'ignore') return { why: 'it keeps deleted rows' };
    if ((await catalog.mergedWith(table)).length > 0) return { why: 'other tables are merged with it' };
    if (settings.mayMerge && entry?.origin !== 'created')
      return { why: 'with its into, the target may hold rows of other tables' };

    const names = table.key?.map((index) => table.columns[index]?.name ?? '') ?? [];
    if (names.some((name) => settings.context.shaping?.maskOf(table, name))) return { why: 'its key is masked' };
    const isKnown = entry?.projection !== undefined || !settings.context.projects?.(table);
    const key = names.flatMap((name) => {
      const [copy] = entry?.projection ? copiesOf(entry, [name]) : [name];
      return (isKnown && copy !== undefined && findColumn(dialect, target, copy)) || [];
    });
    return key.length === names.length ? { target, key } : { why: "it does not have the source's key" };
  }
}
