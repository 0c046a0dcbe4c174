// The generator writes keywords in capitals and names in backticks. People and tools write them in many other ways.
import type { SeededRandom } from '../../../src/sandbox/seeded-random.js';

const TOKEN = /\/\*.*?\*\/|\w*'(?:[^']|'')*'|`(?:[^`]|``)*`|\w+| /gs;
const NEEDS_NO_QUOTES = /^[a-z_]+_\d+$|^(?:id|yard|annex|system|comment|status|first|after|period|date)$/i;
const GAPS = ['  ', '\n  ', '\t', ' /* drop, (it) */ ', " /* it's */ ", ' -- add x\n', ' # 注释\n', '/**/'];
const OPENINGS = [
  '/* ApplicationName=DBeaver 24.1 - SQLEditor <Script-1.sql> */ ',
  '/* migration 0042: drop table */ ',
];

export function respell(dice: SeededRandom, sql: string, hasAnsiQuotes: boolean): string {
  const letters = dice.pick(['upper', 'upper', 'upper', 'lower', 'lower', 'mixed']);
  const quotes = dice.pick(['backticks', 'none', hasAnsiQuotes ? 'double' : 'none']);
  const hasGaps = dice.oneIn(10);
  const hasDoubleQuotedText = !hasAnsiQuotes && dice.oneIn(12);
  const text = sql.replace(TOKEN, (token) => {
    if (token === ' ') return hasGaps && dice.oneIn(4) ? dice.pick(GAPS) : token;
    if (token.startsWith('`')) return respellName(token.slice(1, -1).replaceAll('``', '`'), quotes) ?? token;
    if (hasDoubleQuotedText && /^'[^"]*'$/.test(token)) return `"${token.slice(1, -1).replaceAll("''", "'")}"`;
    if (!/^\w+$/.test(token)) return token;
    return letters === 'lower' || (letters === 'mixed' && dice.oneIn(2)) ? token.toLowerCase() : token;
  });
  return dice.oneIn(15) ? `${dice.pick(OPENINGS)}${text}` : text;
}

function respellName(name: string, quotes: string): string | undefined {
  if (quotes === 'double') return `"${name.replaceAll('"', '""')}"`;
  return quotes === 'none' && NEEDS_NO_QUOTES.test(name) ? name : undefined;
}

/** Every server runs the first kind of versioned comment, and none runs the second. */
export function withVersionedComment(dice: SeededRandom, clause: string): string {
  if (clause.includes('*/') || !dice.oneIn(30)) return clause;
  return dice.oneIn(3)
    ? `${clause} /*!99999 , DROP COLUMN id */`
    : `/*!${dice.pick(['', '40101', '50100'])} ${clause} */`;
}
