// Parses date patterns and JSON paths, which are written inside string literals.
import { type Position, SqlError } from './tree.js';
import type { DatePart, JsonPath } from './typed.js';

const READ_AND_WRITTEN = /^(?:yyyy|MM?|dd?|HH?|mm?|ss?|S{1,9})$/;
const ONLY_WRITTEN = /^(?:yy|MMMM?|hh?|D{1,3}|E{1,4}|a)$/;

export function parseDatePattern(pattern: string, use: 'read' | 'write', at: Position): DatePart[] {
  return [...pattern.matchAll(/''|'(?:[^']|'')*'|([a-zA-Z])\1*|./gs)].map(([part, letter]) => {
    if (part.length > 1 && part.startsWith("'")) return part === "''" ? "'" : part.slice(1, -1).replaceAll("''", "'");
    if (letter && (READ_AND_WRITTEN.test(part) || (use === 'write' && ONLY_WRITTEN.test(part)))) {
      return { letter, width: part.length };
    }
    if (letter || "'[]{}#".includes(part)) {
      throw new SqlError(`${part.slice(0, 10)} is not supported in a pattern that ${use}s dates`, at);
    }
    return part;
  });
}

export function parseJsonPath(text: string, at: Position): JsonPath {
  const [head, mode] = /^\s*(?:(lax|strict)\s+)?\$/i.exec(text) ?? [];
  const rest = text.slice(head?.length).trimEnd();
  const steps = [...rest.matchAll(/\.([^\s.[\]()*]+)|\.?\[(?:(\d{1,9})|'([^'\\]*)'|"([^"\\]*)")\]/gy)];
  if (!head || steps.reduce((length, [step]) => length + step.length, 0) < rest.length) {
    throw new SqlError("a JSON path must be $ followed by .name, ['name'] or [0]", at);
  }
  return {
    isLax: mode?.toLowerCase() === 'lax',
    steps: steps.map(([, name, index, single, double]) => name ?? single ?? double ?? Number(index)),
  };
}
