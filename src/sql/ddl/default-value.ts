// Reads what follows DEFAULT. An expression is worked out only if every server gives it the same value.
import type { TokenCursor } from '../tokens.js';
import type { DefaultValue } from './tree.js';

const COMPUTED: DefaultValue = { kind: 'computed' };
const NOW = ['CURRENT_TIMESTAMP', 'NOW', 'LOCALTIME', 'LOCALTIMESTAMP'];
const EMPTY_JSON: Readonly<Record<string, string>> = { JSON_ARRAY: '[]', JSON_OBJECT: '{}' };
/** No server overflows on a number of this size. */
const SMALL_INTEGER = /^-?\d{1,15}$/;
const MAX_DEPTH = 8;

export function readDefault(tokens: TokenCursor, depth = 0): DefaultValue {
  if (tokens.sees('(')) return readExpression(tokens.group(), depth + 1);
  const sign = tokens.acceptAny('-', '+') === '-' ? '-' : '';
  const point = tokens.accept('.') ? '0.' : '';
  if (tokens.next?.kind === 'string' && !sign) return { kind: 'text', text: tokens.string() };
  if (tokens.next?.kind !== 'word') return depth > 0 ? COMPUTED : tokens.refuse();

  const { text } = tokens.take();
  // A number may end in its point, as in `5.`
  if (!point && /^\d+$/.test(text)) tokens.accept('.');
  if (/^\d+(?:\.\d+)?(?:E[+-]?\d+)?$/i.test(text)) return { kind: 'number', text: sign + point + text };
  const value = readWord(tokens, text.toUpperCase(), depth);
  return sign || point ? COMPUTED : value;
}

function readWord(tokens: TokenCursor, word: string, depth: number): DefaultValue {
  if (word === 'TRUE' || word === 'FALSE') return { kind: 'number', text: word === 'TRUE' ? '1' : '0' };
  if (word === 'NULL') return { kind: 'null' };
  if (tokens.next?.kind === 'string') return readPrefixed(word, tokens.string());
  if (/^0[XB]/.test(word)) return readPrefixed(word.charAt(1), word.slice(2));

  const parameters = tokens.sees('(') ? tokens.group() : undefined;
  if (NOW.includes(word)) return { kind: 'now' };
  if (!parameters || depth >= MAX_DEPTH) return COMPUTED;
  if (Object.hasOwn(EMPTY_JSON, word) && !parameters.next) return { kind: 'text', text: EMPTY_JSON[word] as string };
  if (word !== 'CONCAT' || !parameters.next) return COMPUTED;
  const parts = parameters.list(() => readDefault(parameters, depth + 1));
  const texts = parts.flatMap((part) => (part.kind === 'text' ? [part.text] : []));
  return texts.length === parts.length && !parameters.next ? { kind: 'text', text: texts.join('') } : COMPUTED;
}

/** Reads a literal such as `N'a'`, `DATE '2026-01-05'` or `x'ff'`. */
function readPrefixed(prefix: string, text: string): DefaultValue {
  if (prefix === 'X' && /^[\dA-F]*$/i.test(text))
    return { kind: 'hex', text: text.toUpperCase().padStart(2 * Math.ceil(text.length / 2), '0') };
  if (prefix === 'B' && /^[01]{0,4096}$/.test(text)) {
    const digits = text === '' ? '' : BigInt(`0b${text}`).toString(16);
    return { kind: 'hex', text: digits.padStart(2 * Math.ceil(text.length / 8), '0') };
  }
  // Under any other charset, the same bytes are other characters, unless they are all ASCII.
  const isPlain =
    /^(?:N|_UTF8\w*|DATE|TIME|TIMESTAMP)$/.test(prefix) ||
    (/^_(?:BINARY|ASCII|LATIN1|GBK)$/.test(prefix) && /^[ -~]*$/.test(text));
  return isPlain ? { kind: 'text', text } : COMPUTED;
}

/** Reads one value, or whole numbers that are added, subtracted and multiplied. */
function readExpression(tokens: TokenCursor, depth: number): DefaultValue {
  if (depth > MAX_DEPTH) return COMPUTED;
  const first = readDefault(tokens, depth);
  if (!tokens.next) return first;

  let [sum, product] = [0n, integerOf(first)];
  while (tokens.next && product !== undefined) {
    const operator = tokens.acceptAny('+', '-', '*');
    const operand = operator && tokens.next ? integerOf(readDefault(tokens, depth)) : undefined;
    if (operand === undefined) return COMPUTED;
    if (operator !== '*') sum += product;
    product = operator === '*' ? product * operand : operator === '-' ? -operand : operand;
    if (!SMALL_INTEGER.test(String(product))) return COMPUTED;
  }
  return product === undefined ? COMPUTED : { kind: 'number', text: String(sum + product) };
}

function integerOf(value: DefaultValue): bigint | undefined {
  return value.kind === 'number' && SMALL_INTEGER.test(value.text) ? BigInt(value.text) : undefined;
}
