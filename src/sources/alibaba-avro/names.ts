import type { TableName } from '../../core/change.js';
import { Malformed } from '../faults.js';
import { checkedName } from '../table-cache.js';
import type { Engine } from './engines.js';

/** These parts of a record name its table. */
export interface NameHeader {
  readonly engine: Engine;
  /** Each of these is empty if the record lacks it. */
  readonly objectName: string;
  readonly logicalDatabase: string;
  readonly logicalTable: string;
}

/** Returns the database or the schema, then the schema if both are named, and then the table if one is named. */
export function nameParts({ engine, objectName, logicalDatabase, logicalTable }: NameHeader): string[] {
  const parts = split(checkedName(objectName), engine).map((part) => part.replaceAll('\\u002E', '.'));
  if (logicalDatabase) parts[0] = checkedName(logicalDatabase);
  if (logicalTable) parts[Math.max(parts.length - 1, 1)] = checkedName(logicalTable);
  return parts;
}

function split(name: string, engine: Engine): string[] {
  if (engine.name === 'sqlserver' && name.startsWith('[') && name.endsWith(']')) return name.slice(1, -1).split('].[');
  const parts = name.split('.');
  // These engines have no schemas, and a collection's name may contain dots.
  return engine.isSchemaless ? [parts[0] as string, parts.slice(1).join('.')] : parts;
}

export function tableName(header: NameHeader): TableName {
  const [database = '', second = '', third, ...more] = nameParts(header);
  if (header.engine.isSchemaless) return { database, name: second };
  if (!database || !second || third === '' || more.length > 0) {
    throw new Malformed('a row does not name its database and table');
  }
  if (third !== undefined) return { database, schema: second, name: third };
  // Such a record names only the schema. It is also used as the database, which table patterns and targets need.
  return header.engine.hasSchemas ? { database, schema: database, name: second } : { database, name: second };
}
