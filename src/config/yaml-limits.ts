// Limits YAML input. The parser recurses, compares every pair of keys, and lets a few aliases expand to any size.
import { CST, isAlias, isCollection, isNode, isPair, isScalar, Lexer, Parser } from 'yaml';
import {
  grouped,
  MAX_CONFIG_ALIASES,
  MAX_CONFIG_BYTES,
  MAX_CONFIG_DEPTH,
  MAX_CONFIG_PARTS,
  mebibytes,
} from '../core/limits.js';

type ErrorAt = (position: number, message: string, nextStep: string) => Error;

export const QUOTE =
  'Put quotes around a value that begins with one of * ! & @ % ` { [ or holds ": ", such as "*.orders".';
const TOO_DEEP = [
  `The file is nested more than ${MAX_CONFIG_DEPTH} deep.`,
  'Check its brackets and indentation.',
] as const;
const SPLIT = 'Use patterns for tables, or split it into several relays.';
/** The parser's stack also holds the document and the scalar that it is reading. */
const STACK_EXTRA = 2;

/** Checks the text before any tree is built. */
export function checkText(text: string, errorAt: ErrorAt): void {
  const parser = new Parser();
  let parts = 0;
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_CONFIG_DEPTH + STACK_EXTRA) throw errorAt(parser.offset, ...TOO_DEEP);
    if (lexeme !== CST.SCALAR && lexeme.trim() !== '' && ++parts > MAX_CONFIG_PARTS) {
      throw errorAt(parser.offset, `The file has more than ${grouped(MAX_CONFIG_PARTS)} words and symbols.`, SPLIT);
    }
  }
}

interface Size {
  parts: number;
  characters: number;
  depth: number;
}

function positionOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

/** Measures the file as if each alias were written out. */
export function checkTree(root: unknown, errorAt: ErrorAt): void {
  /** An anchor has no size while its own node is being measured. */
  const anchors = new Map<string, Size | undefined>();
  let aliases = 0;

  function measure(node: unknown): Size {
    if (!isNode(node)) return { parts: 0, characters: 0, depth: 0 };
    const at = positionOf(node);
    if (isAlias(node)) {
      if (++aliases > MAX_CONFIG_ALIASES)
        throw errorAt(at, `The file has more than ${grouped(MAX_CONFIG_ALIASES)} aliases.`, SPLIT);
      const size = anchors.get(node.source);
      if (size) return size;
      throw errorAt(at, 'A value begins with "*", which YAML reads as an alias that it cannot follow.', QUOTE);
    }
    if (node.anchor) anchors.set(node.anchor, undefined);
    const size = { parts: 1, characters: isScalar(node) ? String(node.value).length : 0, depth: 0 };
    for (const item of isCollection(node) ? node.items : []) {
      // Inside braces, the part of a password after a comma is parsed as such a key, and an error would then name it.
      if (isPair(item) && item.value === null && size.parts > 1)
        throw errorAt(
          positionOf(item.key),
          'A key has no value.',
          'Put a space after its colon, and quotes around a value that holds a comma.',
        );
      for (const { parts, characters, depth } of isPair(item)
        ? [measureKey(item.key), measure(item.value)]
        : [measure(item)]) {
        size.parts += parts;
        size.characters += characters;
        size.depth = Math.max(size.depth, depth + 1);
      }
    }
    if (size.depth > MAX_CONFIG_DEPTH) throw errorAt(at, ...TOO_DEEP);
    if (size.parts > MAX_CONFIG_PARTS || size.characters > MAX_CONFIG_BYTES) {
      const limit = `${grouped(MAX_CONFIG_PARTS)} words or ${mebibytes(MAX_CONFIG_BYTES)}`;
      throw errorAt(at, `With its aliases written out, the file has more than ${limit}.`, SPLIT);
    }
    // If this node contains an anchor of the same name, that one is later and takes precedence.
    if (node.anchor && !anchors.get(node.anchor)) anchors.set(node.anchor, size);
    return size;
  }

  function measureKey(key: unknown): Size {
    const size = measure(key);
    const at = positionOf(key);
    if (isNode(key) && !isScalar(key)) throw errorAt(at, 'A key is a list, a group or an alias.', QUOTE);
    // The schema would ignore this key, so a sink or header of that name would be silently left out.
    if (isScalar(key) && key.value === '__proto__')
      throw errorAt(at, 'A key cannot be __proto__.', 'Choose another name.');
    return size;
  }

  measure(root);
}
