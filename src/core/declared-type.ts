import type { ColumnType } from './change.js';

const TYPE_NAMES: readonly [RegExp, ColumnType][] = [
  [/^(?:(?:tiny|small|medium)?int|integer|bool|boolean)$/, 'integer'],
  [/^(?:bigint|serial)$/, 'bigint'],
  [/^bit$/, 'bit'],
  [/^year$/, 'year'],
  [/^(?:decimal|dec|numeric|fixed)$/, 'decimal'],
  [/^float$/, 'float'],
  [/^(?:double|real)$/, 'double'],
  [/^(?:n?(?:var)?char|(?:tiny|medium|long)?text|enum|set)$/, 'text'],
  [/^json$/, 'json'],
  [/^(?:(?:var)?binary|(?:tiny|medium|long)?blob)$/, 'binary'],
  [/^(?:geometry|geom(?:etry)?collection|(?:multi)?(?:point|linestring|polygon))$/, 'geometry'],
  [/^date$/, 'date'],
  [/^time$/, 'time'],
  [/^datetime$/, 'datetime'],
  [/^timestamp$/, 'timestamp'],
];

/** Returns the type of a MySQL declaration such as `int(11) unsigned`. */
export function typeOfDeclaration(declared: string): ColumnType {
  const name = /[a-z0-9]+/.exec(declared.toLowerCase())?.[0] ?? '';
  return TYPE_NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? 'unknown';
}
