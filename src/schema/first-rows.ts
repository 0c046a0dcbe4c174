// Some of what DDL has told of a table matters only once its rows arrive. This file acts on it then.
import type { TableName } from '../core/change.js';
import { factsOf, NO_FACTS, NOT_SELECTED, type SchemaRegistry, type TableFacts, updateFacts } from './facts.js';
import { renameParents } from './foreign-keys.js';
import { idOf, inLowerCase, label } from './names.js';
import type { Index } from './records.js';
import { type TableStates, Unproven } from './states.js';

const byTypedName: Index<TableFacts> = ({ typedAs }) => typedAs && idOf(typedAs);
const byPossibleName: Index<TableFacts> = ({ isNameUnsure }, table) => isNameUnsure && idOf(inLowerCase(table));

/**
 * Runs before a sink takes rows of a table. Throws if the table may have rows that the stream did not show. If DDL
 * spelt its name with capitals that the rows lack, all that is known of it moves to the rows' name, and the old name is
 * returned.
 */
export function noteRows(
  registry: SchemaRegistry,
  states: TableStates,
  table: TableName,
  canReload: boolean,
): TableName | undefined {
  const typed = factsOf(registry, table)?.hasRows ? undefined : respell(registry, states, table);
  const { doubt, gap } = factsOf(registry, table) ?? {};
  const reason = doubt ?? (canReload && gap === NOT_SELECTED ? gap : undefined);
  if (reason && !states.isAccepted(table)) throw new Unproven([table], reason, { keepsChange: true });
  if (gap && !states.isAccepted(table)) states.accept(table, { reason: gap, at: 0 });
  updateFacts(registry, table, { hasRows: true, doubt: undefined, isNameUnsure: undefined });
  return typed;
}

function respell(registry: SchemaRegistry, states: TableStates, table: TableName): TableName | undefined {
  const mistaken = registry.find(byTypedName, idOf(table))[0]?.table;
  if (mistaken && !states.isAccepted(table) && !states.loadOf(table)) {
    const reason = `${label(table)} was taken for ${label(mistaken)}, but the source has both`;
    throw new Unproven([table, mistaken], reason, { keepsChange: true });
  }
  if (mistaken) updateFacts(registry, mistaken, { typedAs: undefined });

  const typed = registry.find(byPossibleName, idOf(table))[0]?.table;
  if (!typed || factsOf(registry, table)) return undefined;
  const moves = [{ from: typed, to: table }];
  registry.set(table, { ...(registry.get(typed) ?? NO_FACTS), typedAs: typed });
  registry.set(typed, undefined);
  renameParents(registry, moves);
  states.move(moves);
  return typed;
}
