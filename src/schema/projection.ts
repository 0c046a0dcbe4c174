// Restates a table's column effects for a sink that masks its rows, or passes them through a `select` or a `where`.
import type { TableName } from '../core/change.js';
import type { Shaping } from '../core/shaping.js';
import type { DataType } from '../sql/ddl/tree.js';
import { judge } from './conversions.js';
import type { ChangedColumn, ColumnEffect } from './effects.js';
import { isSameName } from './names.js';
import type { Shape } from './shape.js';
import { Unproven } from './states.js';

const MASKED: DataType = { name: 'longtext', type: 'text', isUnsigned: false };

/** Returns the output columns that copy any of these. */
export function copiesOf({ projection }: Shape, names: readonly string[]): string[] {
  return (projection?.outputs ?? []).flatMap((to) =>
    names.some((name) => isSameName(to.source, name)) ? [to.name] : [],
  );
}

/** `masks` are those under which the sink's rows were made, by column in lower case. */
export function maskEffects(
  table: TableName,
  effects: readonly ColumnEffect[],
  shaping: Shaping | undefined,
  masks: Readonly<Record<string, string>> | undefined,
): readonly ColumnEffect[] {
  return effects.flatMap((effect): ColumnEffect[] => {
    const mask = shaping?.maskOf(table, effect.kind === 'changed' ? effect.to : effect.name);
    if (effect.kind === 'added' && mask) {
      const { fill, dataType } = effect;
      if (mask.kind === 'omit') return [];
      return [{ ...effect, dataType: MASKED, fill: fill === undefined ? fill : mask.apply(fill, dataType.type) }];
    }
    if (effect.kind !== 'changed') return [effect];

    const { name, to, conversion } = effect;
    const old =
      masks && Object.hasOwn(masks, name.toLowerCase()) ? masks[name.toLowerCase()] : shaping?.maskOf(table, name)?.id;
    if (old !== mask?.id)
      throw new Unproven([table], `the source renamed column ${name} to ${to}, which has another omit or mask`);
    if (!mask) return [effect];
    if (mask.kind === 'omit') return [];
    if (conversion && mask.kind !== 'redact' && !looksTheSame(effect))
      throw new Unproven(
        [table],
        `the source changed the type of column ${name}, whose masked values cannot be checked`,
      );
    return [{ ...effect, conversion: conversion && { to: MASKED, allowsNull: conversion.allowsNull } }];
  });
}

/** Tells whether a conversion is known, without the values, to leave each of them written as it was. */
function looksTheSame({ conversion }: ChangedColumn): boolean {
  if (!conversion || conversion.isRecomputed || conversion.isCounter) return false;
  const { from, to, toCharset, isStrict } = conversion;
  const isNarrower = toCharset !== undefined && toCharset !== 'utf8mb4';
  // In strict mode the source refuses to cut text, so the old length need not be known.
  if (!from) return isStrict === true && to.name === 'varchar';
  return (
    !isNarrower &&
    judge(from.type, from, conversion).isWider &&
    from.scale === to.scale &&
    (from.type === to.type || to.type === 'bigint')
  );
}

/** `isListed` means that the `select` names each column, so that no other can reach the sink. */
export function projectEffects(
  table: TableName,
  shape: Shape,
  effects: readonly ColumnEffect[],
  { isListed, hasRows }: { isListed: boolean; hasRows: boolean },
): readonly ColumnEffect[] {
  const { projection } = shape;
  if (!projection && !isListed) return effects;
  const { outputs = [], uses = [] } = projection ?? {};
  const isRead = (name: string): boolean => uses.some((used) => isSameName(used, name));
  const isNeeded = (name: string): boolean => isRead(name) || copiesOf(shape, [name]).length > 0;

  return effects.flatMap((effect): ColumnEffect[] => {
    const { name } = effect;
    const cannot = (why: string): Unproven =>
      new Unproven([table], `the source ${effect.kind} column ${name}, and ${why}`);
    const needed = "the sink's select or where needs that column";
    const isTaken = outputs.some((to) => isSameName(to.name, name) && !isSameName(to.source, name));

    if (effect.kind === 'added') {
      if (isListed && isNeeded(name) && !effect.ifMissing) throw cannot(needed);
      if (isListed) return [];
      if (isTaken) throw cannot("the sink's select makes another of that name");
      // Old rows were filtered and computed without it.
      if (isRead(name) && !effect.ifMissing) throw cannot(needed);
      return [effect];
    }
    if (!projection) {
      if (hasRows) throw cannot('until a row has come, it is not known which columns the select takes');
      return [];
    }

    // Under `*`, a column that was added since the last row is copied too.
    const isImplied = !isListed && !isTaken && !outputs.some((to) => isSameName(to.name, name));
    const copies = [...(isImplied ? [name] : []), ...copiesOf(shape, [name])];
    const isRenamed = effect.kind === 'changed' && !isSameName(effect.to, name);
    if (copies.length === 0 && !isRead(name) && !(isRenamed && isNeeded(effect.to))) return [];
    // A column that only `*` copies leaves the output when it leaves the source.
    const isOnlyCopied = !isListed && !isRead(name) && copies.every((to) => isSameName(to, name));
    if (effect.kind === 'dropped' && isOnlyCopied) return [effect];
    if (effect.kind === 'dropped' || isRenamed || copies.length === 0) throw cannot(needed);
    return effect.conversion ? copies.map((to) => ({ ...effect, name: to, to, isRead: isRead(name) })) : [];
  });
}
