// Defines what each kind of mask does to a value. Users store and join the results, so they must never change.
import { createHmac } from 'node:crypto';
import type { Cell, ColumnType } from '../core/change.js';
import type { ColumnMask } from '../core/shaping.js';
import type { MaskKind } from './rules.js';

export const HIDDEN = '****';

/** No text is encoded as this byte, so the key's id is not the hash of any value. */
const ID_INPUT = Uint8Array.of(0xff);

/** `key` is used only by `hash`. */
export function createMasks(key = ''): Readonly<Record<MaskKind, ColumnMask>> {
  const hash = (input: string | Uint8Array): string => createHmac('sha256', key).update(input).digest('hex');
  const ofText = (kind: MaskKind, id: string, mask: (text: string) => string): ColumnMask => ({
    kind,
    id,
    apply: (cell, type) => (cell === null || cell === undefined ? cell : mask(textOf(cell, type))),
  });
  return {
    omit: { kind: 'omit', id: 'omit', apply: () => undefined },
    redact: ofText('redact', 'redact', () => HIDDEN),
    partial: ofText('partial', 'partial', partial),
    hash: ofText('hash', `hash:${hash(ID_INPUT).slice(0, 16)}`, hash),
  };
}

function partial(text: string): string {
  const characters = [...text];
  if (characters.length < 8) return HIDDEN;
  const [head, tail] = characters.length < 11 ? [0, 2] : [3, 4];
  return characters.slice(0, head).join('') + HIDDEN + characters.slice(-tail).join('');
}

/** Returns the same text for a value, whichever vendor sent it and whichever numeric type holds it. */
function textOf(cell: NonNullable<Cell>, type: ColumnType): string {
  if (typeof cell === 'boolean') return cell ? '1' : '0';
  if (type === 'decimal') return plainDecimal(String(cell));
  // The white space between the parts of a JSON value depends on who printed it.
  return type === 'json' ? compactJson(String(cell)) : String(cell);
}

function plainDecimal(text: string): string {
  const plain = text.replace(/^(-?)0+(?=\d)/, '$1').replace(/\.0*$|(\.\d*?)0+$/, '$1');
  return plain === '-0' ? '0' : plain;
}

function compactJson(text: string): string {
  let isInString = false;
  return text.replace(/\\.|"|[ \t\r\n]+/gs, (part) => {
    if (part === '"') isInString = !isInString;
    return isInString ? part : part.trim();
  });
}
