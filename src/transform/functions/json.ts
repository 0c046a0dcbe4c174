import type { DataType } from '../../sql/expression/tree.js';
import type { Typed, TypedCall } from '../../sql/expression/typed.js';
import { castFunction } from '../casts.js';
import { cellWriter } from '../cells.js';
import { Fault } from '../fault.js';
import { floatingText, kindOf } from '../numbers.js';
import { type Builder, type Evaluate, type Row, type Setting, strictFor, type Value } from '../values.js';
import { isContainer, type JsonNode, JsonNumber, parseJson, writeJson } from './json-text.js';

const TEXT: DataType = { name: 'VARCHAR' };

/** A missing value is `empty` in lax mode, and an `error` in strict mode. */
type Found = { readonly node: NonNullable<JsonNode> } | 'empty' | 'error';

function find(text: string, { path }: TypedCall): Found {
  let node = parseJson(text);
  for (const step of path?.steps ?? []) {
    if (typeof step === 'number') node = Array.isArray(node) ? node[step] : undefined;
    else node = node instanceof Map ? node.get(step) : undefined;
  }
  if (node !== undefined && node !== null) return { node };
  return path?.isLax ? 'empty' : 'error';
}

const jsonValue: Builder = ([json, ...defaults], call, { zone }) => {
  const { type, words, path } = call;
  const convert = castFunction(TEXT, type, zone);
  const fallback = (word: string | undefined): Evaluate => {
    if (word === 'DEFAULT') return defaults.shift() as Evaluate;
    return () => {
      if (word === 'ERROR') throw new Fault('JSON_VALUE found no scalar at its path');
      return null;
    };
  };
  const otherwise = { empty: fallback(words[1]), error: fallback(words[2]) };
  return (row) => {
    const text = (json as Evaluate)(row);
    if (text === null) return null;
    const found = find(text as string, call);
    if (typeof found === 'string') return otherwise[found](row);
    const { node } = found;
    if (isContainer(node)) return otherwise[path?.isLax ? 'empty' : 'error'](row);
    const scalar = node instanceof JsonNumber ? node.text : String(node);
    if (type.name === 'INT' && scalar.includes('.')) throw new Fault('JSON_VALUE found a number that is not whole');
    return convert(scalar);
  };
};

const jsonExists = strictFor((call) => (text: string) => {
  const found = find(text, call);
  if (found !== 'error') return found !== 'empty';
  const [word] = call.words;
  if (word === 'ERROR') throw new Fault('JSON_EXISTS found nothing at its path');
  return word === 'UNKNOWN' ? null : word === 'TRUE';
});

const isJson: Builder =
  ([json], { words: [shape] }) =>
  (row) => {
    const text = (json as Evaluate)(row);
    const node = text === null ? undefined : parseJson(text as string);
    if (shape === 'OBJECT') return node instanceof Map;
    if (shape === 'ARRAY') return Array.isArray(node);
    return node !== undefined && (shape === 'VALUE' || !isContainer(node));
  };

/** Converts an argument of JSON_OBJECT or JSON_ARRAY. An argument that is itself such a call is nested, not quoted. */
function member(arg: Evaluate, node: Typed, { zone }: Setting): (row: Row) => JsonNode {
  const { type } = node;
  const [toCell, toText] = [cellWriter(type), castFunction(type, TEXT, zone)];
  const write = (value: Value): JsonNode => {
    if (node.kind === 'call' && /^JSON_(?:OBJECT|ARRAY)$/.test(node.name)) return parseJson(value as string) ?? null;
    const cell = toCell(value);
    switch (kindOf(type)) {
      case 'integer':
      case 'decimal':
        return new JsonNumber(toText(value) as string);
      case 'floating':
        return new JsonNumber(floatingText(value as number, type));
      case 'temporal':
        return javaTime(String(cell));
      default:
        return cell as string | boolean;
    }
  };
  return (row) => {
    const value = arg(row);
    return value === null ? null : write(value);
  };
}

/** Java leaves out the zeros at the end of a fraction. */
function javaTime(native: string): string {
  return native.replace(/(\.\d*?)0+(Z?)$/, '$1$2');
}

function members(...[args, call, setting]: Parameters<Builder>): (row: Row) => JsonNode[] {
  const writers = args.map((arg, i) => member(arg, call.args[i] as Typed, setting));
  return (row) => writers.map((write) => write(row));
}

export const JSON_FUNCTIONS: Readonly<Record<string, Builder>> = {
  JSON_VALUE: jsonValue,
  JSON_EXISTS: jsonExists,
  'IS JSON': isJson,
  JSON_QUERY: strictFor((call) => (text: string) => {
    const found = find(text, call);
    return typeof found === 'object' && isContainer(found.node) ? writeJson(found.node) : null;
  }),
  JSON_ARRAY(args, call, setting) {
    const nodesOf = members(args, call, setting);
    return (row) => writeJson(nodesOf(row).filter((node) => node !== null || call.words[0] === 'NULL'));
  },
  JSON_OBJECT(args, call, setting) {
    const nodesOf = members(args, call, setting);
    return (row) => {
      const nodes = nodesOf(row);
      const entries = nodes.flatMap((node, i): [string, JsonNode][] =>
        i % 2 && (node !== null || call.words[0] === 'NULL') ? [[nodes[i - 1] as string, node]] : [],
      );
      return writeJson(new Map(entries));
    };
  },
};
