import type { Column, Table } from '../../core/change.js';
import type { Wants } from '../../core/format.js';
import { Words } from '../../core/words.js';
import { checkColumnCount, TableCache } from '../table-cache.js';
import type { AvroReader } from './avro-reader.js';
import { type NameHeader, tableName } from './names.js';
import { columnTypeOf, type Reading } from './type-numbers.js';

/** These parts of a record describe its table. */
export interface TableHeader extends NameHeader {
  readonly keyInfo: string | undefined;
}

interface Field {
  readonly name: string;
  readonly dataTypeNumber: number;
}

export class Shape {
  constructor(
    public table: Table,
    /**
     * These types come from the type numbers alone. Cells are decoded by them, so no value depends on an earlier row.
     */
    readonly declaredTypes: readonly Reading[],
    readonly header: TableHeader,
    readonly fields: Words,
    readonly isWanted: boolean,
  ) {}
}

export class Shapes {
  private readonly cache = new TableCache<Shape>();

  constructor(private readonly wants: Wants) {}

  /** Reads the `fields` array, which repeats in every row of a table, and parses it only when its bytes change. */
  read(avro: AvroReader, header: TableHeader): Shape {
    const start = avro.position;
    const known = this.cache.get(header.objectName ?? '');
    if (known && isSameHeader(known.header, header) && avro.skipIfNext(known.fields)) return known;
    const sent = readFields(avro);
    const typeOf = (field: Field): Reading => header.engine.types.get(field.dataTypeNumber) ?? 'unknown';
    const columns = sent.map((field) => ({ name: field.name, type: columnTypeOf(typeOf(field)) }));
    const table = { ...tableName(header), columns, key: primaryKey(header.keyInfo, columns) };
    const fields = new Words(avro.buffer.subarray(start, avro.position));
    return this.cache.remember(
      header.objectName ?? '',
      new Shape(table, sent.map(typeOf), header, fields, this.wants(table)),
      table,
    );
  }
}

function isSameHeader(a: TableHeader, b: TableHeader): boolean {
  return (
    a.engine === b.engine &&
    a.keyInfo === b.keyInfo &&
    a.logicalDatabase === b.logicalDatabase &&
    a.logicalTable === b.logicalTable
  );
}

export function readFields(avro: AvroReader): Field[] {
  const fields: Field[] = [];
  avro.each(() => checkColumnCount(fields.push({ name: avro.string(), dataTypeNumber: avro.long() })));
  return fields;
}

function primaryKey(keyInfo: string | undefined, columns: readonly Column[]): number[] | null {
  if (!keyInfo) return null;
  // PostgreSQL and Oracle allow both "id" and "ID" in one table, so an exact match is preferred.
  const exact = new Map(columns.map(({ name }, index) => [name, index]));
  const folded = new Map(columns.map(({ name }, index) => [name.toLowerCase(), index] as const).reverse());
  const indexOf = (name: unknown): number =>
    typeof name === 'string' ? (exact.get(name) ?? folded.get(name.toLowerCase()) ?? -1) : -1;
  const readings = [keyNamesAsJson(keyInfo), keyNamesAsWritten(keyInfo)].map((names) => [
    ...new Set(names.map(indexOf)),
  ]);
  return readings.find((key) => key.length > 0 && !key.includes(-1)) ?? null;
}

function keyNamesAsJson(keyInfo: string): unknown[] {
  try {
    const names: unknown = JSON.parse(keyInfo).PRIMARY;
    return Array.isArray(names) ? names : [];
  } catch {
    return [];
  }
}

/** The vendor escapes nothing, so a quote or backslash in the names of any index makes the JSON invalid. */
function keyNamesAsWritten(keyInfo: string): string[] {
  const rest = keyInfo.slice(Math.max(keyInfo.indexOf('"PRIMARY":["'), 0));
  return /^"PRIMARY":\["(.*?)"\](?:,"|\}$)/s.exec(rest)?.[1]?.split('","') ?? [];
}
