// A sink keeps its tables' states in its destination. This copy in the state store lets `status` show them.
import type { TableStatus } from '../core/table-state.js';
import { DocumentKey, FORMAT, type StateHome } from '../relay/checkpoint/documents.js';

/** Tables with the same state and reason share a group, since one seek can affect thousands. */
type Group = Omit<TableStatus, 'table'> & { readonly tables: readonly (readonly [string, string])[] };

type ReportDocument = { readonly format: number; readonly groups: readonly Group[] };

function reportDocument(home: StateHome, sink: string): DocumentKey<ReportDocument> {
  return new DocumentKey(home, `tables#${home.name}#${sink}`, ({ groups }) => Array.isArray(groups));
}

export async function saveTableReport(home: StateHome, sink: string, list: readonly TableStatus[]): Promise<void> {
  const key = reportDocument(home, sink);
  const document = documentOf(list);
  for (;;) {
    const stored = await key.read();
    if (JSON.stringify(stored?.document ?? documentOf([])) === JSON.stringify(document)) return;
    if (await key.swap(stored?.version, document)) return;
  }
}

export async function readTableReport(home: StateHome, sink: string): Promise<TableStatus[]> {
  const { groups = [] } = (await reportDocument(home, sink).read())?.document ?? {};
  return groups.flatMap(({ tables, ...status }) =>
    tables.map(([database, name]) => ({ table: { database, name }, ...status })),
  );
}

function documentOf(list: readonly TableStatus[]): ReportDocument {
  const groups = new Map<string, Group & { tables: (readonly [string, string])[] }>();
  // A stale table needs a person, so it is listed first.
  const staleFirst = list.toSorted((a, b) => Number(b.state === 'stale') - Number(a.state === 'stale'));
  for (const { table, state, reason } of staleFirst) {
    const id = `${state} ${reason}`;
    const group = groups.get(id) ?? { state, reason, tables: [] };
    group.tables.push([table.database, table.name]);
    groups.set(id, group);
  }
  return { format: FORMAT, groups: [...groups.values()] };
}
