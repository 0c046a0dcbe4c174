// Reads and writes JSON whose numbers keep their digits, which JSON.parse would round.

export class JsonNumber {
  constructor(readonly text: string) {}
}

export type JsonNode = null | boolean | string | JsonNumber | JsonNode[] | Map<string, JsonNode>;

/** Flink has the same limit. */
const MAX_DEPTH = 1000;

/** Returns undefined for text that is not JSON. */
export function parseJson(text: string): JsonNode | undefined {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  const root: JsonNode[] = [];
  const open: (JsonNode[] | Map<string, JsonNode>)[] = [root];
  let key: string | undefined;
  for (const token of tokensOf(text)) {
    const parent = open.at(-1) ?? root;
    if (token === ']' || token === '}') {
      open.pop();
    } else if (parent instanceof Map && key === undefined) {
      key = JSON.parse(token);
    } else {
      const node = nodeOf(token);
      if (parent instanceof Map) parent.set(key as string, node);
      else parent.push(node);
      key = undefined;
      if (isContainer(node) && open.push(node) > MAX_DEPTH + 1) return undefined;
    }
  }
  return root[0];
}

/**
 * The text must be valid JSON. Strings are scanned by hand, since a pattern would overflow the stack on many escapes.
 */
function* tokensOf(text: string): Generator<string> {
  const start = /["[\]{}]|[\w.+-]+/g;
  for (let found = start.exec(text); found; found = start.exec(text)) {
    if (found[0] === '"') {
      let at = start.lastIndex;
      while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
      start.lastIndex = at + 1;
    }
    yield text.slice(found.index, start.lastIndex);
  }
}

function nodeOf(token: string): JsonNode {
  if (token === '{') return new Map();
  if (token === '[') return [];
  return /^[\d-]/.test(token) ? new JsonNumber(token) : JSON.parse(token);
}

export function isContainer(node: JsonNode | undefined): node is JsonNode[] | Map<string, JsonNode> {
  return Array.isArray(node) || node instanceof Map;
}

/** Keys are sorted, as Flink writes them. */
export function writeJson(node: JsonNode): string {
  if (node instanceof JsonNumber) return node.text;
  if (Array.isArray(node)) return `[${node.map(writeJson).join(',')}]`;
  if (!(node instanceof Map)) return JSON.stringify(node);
  const entries = [...node].sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, value]) => `${JSON.stringify(key)}:${writeJson(value)}`).join(',')}}`;
}
