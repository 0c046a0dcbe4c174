import { createHash } from 'node:crypto';
import type { DdlChange, Table, TableName } from '../core/change.js';
import type { MasksPlan } from '../core/plan.js';
import type { ColumnMask, MaskedTable } from '../core/shaping.js';
import { replacedBy, workTableOf } from '../core/work-tables.js';
import { ddlTargets } from '../schema/targets.js';
import { clausesOf } from './clauses.js';
import { Lineage, tableId } from './lineage.js';
import { maskedTable } from './rows.js';
import {
  type ColumnPattern,
  coversTable,
  type MaskKind,
  type MaskRule,
  parseColumnPattern,
  parseRules,
  strictest,
} from './rules.js';
import { hideValues, possibleTables } from './statements.js';
import { createMasks } from './values.js';

/** Gives the rules for a column of some table. */
type RuleFinder = (column: string) => readonly MaskRule[];

/** No real subscription has this many tables. The limit only keeps endless new names from filling the memory. */
const MAX_CACHED_TABLES = 20_000;

/** Applies one sink's `omit` and `mask` to a column under every name that the column has had. */
export class Masks {
  readonly lineage = new Lineage();
  readonly rules: readonly MaskRule[];
  /** This changes when a setting is edited. It does not reveal the key. */
  readonly id: string;
  private readonly unmasked: readonly ColumnPattern[];
  private readonly byKind: Readonly<Record<MaskKind, ColumnMask>>;
  private readonly finders = new Map<string, RuleFinder | undefined>();
  private findersVersion = 0;
  private readonly tables = new WeakMap<Table, { version: number; masked: MaskedTable | undefined }>();

  /** `key` is the sink's path in the configuration. Errors name it. */
  constructor(plan: MasksPlan, key: string) {
    this.rules = parseRules(plan, key);
    this.unmasked = (plan.unmask ?? []).map((text) => parseColumnPattern(text, `${key}.unmask`));
    this.byKind = createMasks(plan.key);
    const settings = [this.rules.map(({ text, kind }) => `${this.byKind[kind].id} ${text}`).sort(), plan.unmask];
    this.id = createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 16);
  }

  /** Tells whether a column of the table could have a mask. */
  concerns(table: TableName): boolean {
    return this.finderOf(table) !== undefined;
  }

  rulesOf(table: TableName, column: string): readonly MaskRule[] {
    return this.finderOf(table)?.(column) ?? [];
  }

  maskOf(table: TableName, column: string): ColumnMask | undefined {
    const kind = strictest(this.rulesOf(table, column).map((rule) => rule.kind));
    return kind && this.byKind[kind];
  }

  ofKind(kind: MaskKind): ColumnMask {
    return this.byKind[kind];
  }

  /** Returns undefined if no column has a mask. It returns the same object for as long as the masks stay the same. */
  tableOf(table: Table): MaskedTable | undefined {
    const { version } = this.lineage;
    const known = this.tables.get(table);
    if (known?.version === version) return known.masked;
    const masks = table.columns.map(({ name }) => this.maskOf(table, name));
    const isSame = masks.every((mask, i) => mask === known?.masked?.masks[i]);
    const masked = isSame ? known?.masked : maskedTable(table, masks);
    this.tables.set(table, { version, masked });
    return masked;
  }

  hideValuesIn(change: DdlChange): DdlChange {
    const { sql, database, table } = change;
    const clauses = clausesOf(change);
    const targets = ddlTargets(sql, database)?.flatMap(({ database, name }) =>
      name === undefined ? [] : { database, name },
    );
    const tables = targets?.length ? targets : possibleTables(clauses, database);
    const find = this.finderAmong([...tables, ...(table === undefined ? [] : [{ database, name: table }])]);
    return find ? hideValues(change, clauses, (column) => find(column).length > 0) : change;
  }

  private finderOf(table: TableName): RuleFinder | undefined {
    if (this.findersVersion !== this.lineage.version || this.finders.size > MAX_CACHED_TABLES) this.finders.clear();
    this.findersVersion = this.lineage.version;
    const id = tableId(table);
    if (!this.finders.has(id)) this.finders.set(id, this.finderAmong([table]));
    return this.finders.get(id);
  }

  private finderAmong(tables: readonly TableName[]): RuleFinder | undefined {
    const ancestors = this.lineage.ancestorsOf(tables);
    const covering = <Pattern extends ColumnPattern>(
      patterns: readonly Pattern[],
      names: readonly TableName[],
    ): Pattern[] => patterns.filter((pattern) => names.some((name) => coversTable(pattern, name)));
    const rules = covering(this.rules, ancestors);
    if (rules.length === 0) return undefined;
    const renamed = ancestors.filter((table) => this.lineage.hasAliases(table));
    // A copy must get the same masks as the table that it will replace.
    const selves = tables.flatMap((table) => [table, workTableOf(table)?.owner ?? replacedBy(table) ?? table]);
    const unmasked = covering(this.unmasked, selves);
    return (column) => {
      const lifting = unmasked.filter((pattern) => pattern.column.test(column));
      if (lifting.length > 0) {
        // `unmask` lifts only what a column has inherited, so a rule that names the column still wins.
        const named = selves.filter((table) => lifting.some((pattern) => coversTable(pattern, table)));
        return covering(rules, [...tables, ...named]).filter((rule) => rule.column.test(column));
      }
      const names = this.lineage.namesOf(renamed, column);
      return rules.filter((rule) => names.some((name) => rule.column.test(name)));
    };
  }
}
