// Writes a change for a person at a terminal. Names and values come from the source's users, so none is trusted.
import { type Cell, type Change, describeChange } from '../core/change.js';
import { count, printable } from './terminal.js';

const VALUE_CHARACTERS = 120;
const STATEMENT_CHARACTERS = 1000;

export function changeLines(change: Change): string[] {
  const title = `${printable(describeChange(change))}:`;
  if (change.op === 'ddl') return [title, `  ${quoted(change.sql, STATEMENT_CHARACTERS)}`];
  const { table, before, after } = change;
  const rows = table.columns.flatMap(({ name }, index) => {
    const cells = [...new Set([before?.[index], after?.[index]])].filter((cell) => cell !== undefined);
    return cells.length > 0 ? { name: printable(name), text: cells.map(cellText).join(' → ') } : [];
  });
  const width = Math.max(...rows.map(({ name }) => name.length));
  return [title, ...rows.map(({ name, text }) => `  ${name.padEnd(width)}  ${text}`)];
}

function cellText(cell: Cell): string {
  if (typeof cell === 'string') return quoted(cell, VALUE_CHARACTERS);
  return cell === null ? 'NULL' : String(cell);
}

function quoted(text: string, most: number): string {
  const characters = [...text];
  const shown = printable(JSON.stringify(characters.slice(0, most).join('')));
  return characters.length > most ? `${shown}… (${count(characters.length, 'character')})` : shown;
}
