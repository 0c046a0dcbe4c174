import type { Column } from '../../core/change.js';
import type { Wants } from '../../core/format.js';
import { kernel } from '../../kernel/kernel.js';
import { Type } from '../../kernel/layout.js';
import { codeOf, Shape, ShapeCache } from '../shapes.js';
import { checkColumnCount } from '../table-cache.js';
import { AvroReader } from './avro-reader.js';
import type { Head } from './head.js';
import { tableName } from './names.js';
import { columnTypeOf, type Reading } from './type-numbers.js';

interface Field {
  readonly name: string;
  readonly dataTypeNumber: number;
}

export class Shapes {
  private readonly cache = new ShapeCache<Reading>();
  /** The list of columns that was read last ends here. */
  end = 0;

  constructor(private readonly wants: Wants) {}

  /** Reads the `fields` array, which repeats in every row of a table, and parses it only when its bytes change. */
  read(start: number, head: Head): Shape<Reading> {
    this.end = this.cache.match(start);
    return this.end >= 0 ? (this.cache.known as Shape<Reading>) : this.parse(new AvroReader(kernel.input, start), head);
  }

  private parse(avro: AvroReader, head: Head): Shape<Reading> {
    const start = avro.position;
    const sent = readFields(avro);
    this.end = avro.position;
    const typeOf = (field: Field): Reading => head.engine.types.get(field.dataTypeNumber) ?? 'unknown';
    const columns = sent.map((field) => ({ name: field.name, type: columnTypeOf(typeOf(field)) }));
    const table = { ...tableName(head), columns, key: primaryKey(head.keyInfo, columns) };
    const declared = sent.map(typeOf);
    return this.cache.remember(
      new Shape({
        table,
        isWanted: this.wants(table),
        declared,
        declaredCodes: declared.map((type) =>
          type === 'timetz' || type === 'interval' ? Type.HOST_ONLY : codeOf(type),
        ),
        sentColumns: avro.buffer.subarray(start, avro.position),
      }),
    );
  }
}

export function readFields(avro: AvroReader): Field[] {
  const fields: Field[] = [];
  avro.each(() => checkColumnCount(fields.push({ name: avro.string(), dataTypeNumber: avro.long() })));
  return fields;
}

function primaryKey(keyInfo: string, columns: readonly Column[]): number[] | null {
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
