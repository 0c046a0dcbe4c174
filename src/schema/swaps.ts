// Decides what a rename means for a sink: a table that moves, a swap that is proven, or rows that it never had.

import type { TableName } from '../core/change.js';
import { alterColumns, type SourceSession } from './columns.js';
import { type Move, type SinkTables, selectsOrStages, type TableEffect } from './effects.js';
import { coverageOf, factsOf, NO_FACTS, type SchemaRegistry, type TableFacts } from './facts.js';
import { renameParents } from './foreign-keys.js';
import type { NameResolver } from './name-resolver.js';
import { idOf, inLowerCase, isSameTable, label } from './names.js';

interface Outcome {
  readonly facts: TableFacts;
  readonly effects: readonly TableEffect[];
  /** The rows that the sink holds under `from` go to the new name. */
  readonly carries?: TableName;
  /** The table that had the new name stays where it is in the sink, and takes the incoming table's shape and rows. */
  readonly keeps?: TableName;
}

export class TableRenames {
  constructor(
    private readonly registry: SchemaRegistry,
    private readonly sinkTables: SinkTables,
    private readonly resolver: NameResolver,
    private readonly session: SourceSession & { readonly time: number },
  ) {}

  /** `moves` are from each table's name before the statement to its name after it. */
  async follow(moves: readonly Move[], isShard: boolean): Promise<TableEffect[]> {
    const { registry, sinkTables, resolver } = this;
    const outcomes: Outcome[] = [];
    const gone: TableFacts['gone'][] = [];
    for (const move of moves) {
      outcomes.push(await this.outcomeOf(move, moves));
      const coverage = coverageOf(factsOf(registry, move.from));
      gone.push({ at: this.session.time, wasHeld: await sinkTables.holds(move.from), coverage });
    }

    for (const [i, { from }] of moves.entries()) registry.set(from, { ...NO_FACTS, gone: gone[i] });
    for (const [i, { to }] of moves.entries()) {
      const { facts, keeps } = outcomes[i] as Outcome;
      registry.set(to, {
        ...facts,
        copy: undefined,
        typedAs: undefined,
        isNameUnsure: !keeps ? resolver.isUnsure(to) : undefined,
      });
    }
    renameParents(registry, moves);

    const kept = new Set(outcomes.flatMap(({ keeps }) => (keeps ? [idOf(keeps)] : [])));
    for (const { from, to } of moves) {
      const doubt = `it was ${label(from)} before a swap, and its rows from that time were not kept`;
      if (kept.has(idOf(from))) registry.set(to, { ...registry.get(to), ...NO_FACTS, hasAllRows: undefined, doubt });
    }
    const carried = moves.flatMap(({ to }, i): Move[] => {
      const { carries } = outcomes[i] as Outcome;
      return carries && !kept.has(idOf(carries)) ? [{ from: carries, to }] : [];
    });
    const effects = outcomes.flatMap((outcome) => outcome.effects);
    return carried.length > 0 ? [...effects, { kind: 'renamed', moves: carried, isShard }] : effects;
  }

  private async outcomeOf({ from, to }: Move, moves: readonly Move[]): Promise<Outcome> {
    const { registry, sinkTables } = this;
    const facts = factsOf(registry, from) ?? NO_FACTS;
    const outgoing = moves.find((other) => isSameTable(other.from, to));
    const isOccupied = outgoing !== undefined && (await sinkTables.holds(to));
    const isHeld = (await sinkTables.holds(from)) && (sinkTables.selects(from) || this.isStagedWhole(from, facts));
    const isHidden = (facts.hasAllRows || facts.mayBeNew || facts.gap !== undefined) && !facts.hasRows;
    const namesake = isHeld && !isHidden && !facts.doubt ? undefined : await this.namesakeOf(to, moves);
    if (namesake) {
      const reason = `the source renamed ${label(from)} to ${label(to)}, which may be the same name, and the sink never had the rows of that table`;
      return { facts, effects: [{ kind: 'unproven', table: namesake, reason }] };
    }
    if (!selectsOrStages(sinkTables, to)) return { facts, effects: [], carries: isHeld ? from : undefined };

    const old = registry.get(to);
    const replacesRows = isOccupied || old?.gone?.wasHeld === true;
    // A part of a table may have a name of its own, but it cannot take the place of a whole one.
    const isPart = facts.gap !== undefined || coverageOf(facts) < coverageOf(old);
    if (isHeld && !isHidden && !facts.doubt && !(replacesRows && isPart)) {
      const isReplacing = isOccupied && sinkTables.stages(from) && !sinkTables.selects(outgoing.to);
      if (isReplacing) return { facts, effects: [{ kind: 'replaced', table: to, by: from }], keeps: to };
      return { facts, effects: [], carries: from };
    }
    if (facts.copy?.isByTool && isSameTable(facts.copy.of, to) && outgoing) return this.byTool(from, to, facts);

    // A table from before the relay began needs no proof if the sink has no row of it under either name.
    if (!replacesRows && !isHidden && !facts.doubt && sinkTables.selects(from))
      return { facts, effects: [], carries: from };
    const reason = `the source renamed ${label(from)} to it, and the sink never had ${facts.hasRows ? 'all ' : ''}the rows of that table`;
    if ((replacesRows || isHeld) && sinkTables.selects(to))
      return {
        facts,
        effects: [{ kind: 'unproven', table: to, reason }],
        keeps: outgoing && !sinkTables.selects(outgoing.to) ? to : undefined,
      };
    return { facts: { ...facts, hasAllRows: undefined, doubt: reason }, effects: this.discard(from) };
  }

  /** Returns the table that the sink held under this name in lower case, if the source may take the two for one name. */
  private async namesakeOf(name: TableName, moves: readonly Move[]): Promise<TableName | undefined> {
    const { registry, sinkTables, resolver } = this;
    const lower = inLowerCase(name);
    if (!resolver.isUnsure(name) || !sinkTables.selects(lower)) return undefined;
    const isLeaving = moves.some(({ from }) => isSameTable(from, lower)) && (await sinkTables.holds(lower));
    return isLeaving || registry.get(lower)?.gone?.wasHeld ? lower : undefined;
  }

  /** Treats the swap as if the copy's one ALTER TABLE had been made on the table itself. */
  private byTool(from: TableName, to: TableName, facts: TableFacts): Outcome {
    const owner = factsOf(this.registry, to) ?? NO_FACTS;
    const alter = facts.copy?.alter;
    // The tool copies for a long while, and INSERT IGNORE is never strict.
    const outcome = alter && alterColumns(owner, alter, { zoneSeconds: this.session.zoneSeconds });
    const { hasRows, hasAllRows, doubt, gap, predatesEdit, loadedAt } = owner;
    return {
      facts: { ...facts, hasRows, hasAllRows, doubt, gap, predatesEdit, loadedAt },
      effects: [
        ...this.discard(from),
        ...(outcome
          ? [{ kind: 'altered', table: to, columns: outcome.effects, key: [], toCharset: outcome.toCharset } as const]
          : []),
      ],
      keeps: to,
    };
  }

  private isStagedWhole(table: TableName, { hasAllRows }: TableFacts): boolean {
    return this.sinkTables.stages(table) && hasAllRows === true;
  }

  /** Whatever the sink has staged of the table is of no more use. */
  private discard(table: TableName): TableEffect[] {
    return this.sinkTables.selects(table) ? [] : [{ kind: 'dropped', table }];
  }
}

/** One statement can pass a table through several names. */
export function netMoves(steps: readonly Move[]): Move[] {
  const moving = new Map<string, Move>();
  for (const { from, to } of steps) {
    const first = moving.get(idOf(from))?.from ?? from;
    moving.delete(idOf(from));
    moving.set(idOf(to), { from: first, to });
  }
  return [...moving.values()].filter(({ from, to }) => !isSameTable(from, to));
}
