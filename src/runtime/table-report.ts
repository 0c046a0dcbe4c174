// A sink keeps its tables' states in its destination. This copy in the state store lets `status` show them.
import type { TableStatus } from '../core/table-state.js';
import { DocumentKey, FORMAT, type StateHome } from '../relay/checkpoint/documents.js';

/** Tables with the same state and reason share a group, since one seek can affect thousands. */
type Group = Omit<TableStatus, 'table'> & { readonly tables: readonly (readonly [string, string])[] };

type ReportDocument = {
  readonly format: number;
  readonly groups: readonly Group[];
  /** This many tables did not fit. */
  readonly more: number;
};

/** This is well under DynamoDB's limit of 400 KB per item. */
const MAX_BYTES = 300_000;

function slotOf(home: StateHome, sink: string): DocumentKey<ReportDocument> {
  return new DocumentKey(home, `tables#${home.name}#${sink}`, ({ groups }) => Array.isArray(groups));
}

export async function saveTableReport(home: StateHome, sink: string, list: readonly TableStatus[]): Promise<void> {
  const slot = slotOf(home, sink);
  const document = documentOf(list);
  for (;;) {
    const stored = await slot.read();
    if (JSON.stringify(stored?.document ?? documentOf([])) === JSON.stringify(document)) return;
    if (await slot.swap(stored?.version, document)) return;
  }
}

export async function readTableReport(home: StateHome, sink: string): Promise<{ tables: TableStatus[]; more: number }> {
  const { groups, more } = (await slotOf(home, sink).read())?.document ?? documentOf([]);
  return {
    tables: groups.flatMap(({ tables, ...status }) =>
      tables.map(([database, name]) => ({ table: { database, name }, ...status })),
    ),
    more,
  };
}

function documentOf(list: readonly TableStatus[]): ReportDocument {
  const groups = new Map<string, Group & { tables: (readonly [string, string])[] }>();
  let bytes = 0;
  let more = 0;
  // A stale table needs a person, so it is the last to be left out.
  const staleFirst = list.toSorted((a, b) => Number(b.state === 'stale') - Number(a.state === 'stale'));
  for (const { table, state, reason } of staleFirst) {
    const id = `${state} ${reason}`;
    const group = groups.get(id) ?? { state, reason, tables: [] };
    const name = [table.database, table.name] as const;
    bytes += Buffer.byteLength(JSON.stringify(groups.has(id) ? name : [group, name])) + 1;
    if (bytes > MAX_BYTES) {
      more++;
    } else {
      group.tables.push(name);
      groups.set(id, group);
    }
  }
  return { format: FORMAT, groups: [...groups.values()], more };
}
