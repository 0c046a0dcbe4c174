// Parses the JavaScript source that `translateRegex` makes. That source is valid, so nothing is checked here.

export type RegexNode =
  /** Matches one code point: a literal, an escape or a class. */
  | { readonly kind: 'character'; readonly source: string }
  /** An anchor is `^`, `$`, `\b` or `\B`. */
  | { readonly kind: 'anchor'; readonly source: string }
  | { readonly kind: 'backReference' }
  | { readonly kind: 'sequence' | 'choice'; readonly items: readonly RegexNode[] }
  | { readonly kind: 'group'; readonly index: number; readonly body: RegexNode }
  | { readonly kind: 'lookAround'; readonly isBehind: boolean; readonly isNegative: boolean; readonly body: RegexNode }
  | {
      readonly kind: 'repeat';
      readonly min: number;
      readonly max: number;
      readonly isLazy: boolean;
      readonly body: RegexNode;
    };

const TOKEN =
  /\[(?:\\.|[^\]\\])*\]|\\(?:[upP]\{\w+\}|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u\w{4}|x\w\w|\d+|.)|\((?:\?<?[:=!])?|(?:[*+?]|\{[\d,]+\})\??|./gsu;
const QUANTIFIERS: Readonly<Record<string, string>> = { '*': '0,', '+': '1,', '?': '0,1' };

export function parseRegex(source: string): RegexNode {
  const tokens = source.match(TOKEN) ?? [];
  let next = 0;
  let groupCount = 0;

  /** Reads up to the closing bracket, or to the end. */
  function choice(): RegexNode {
    let items: RegexNode[] = [];
    const branches = [items];
    for (let token = tokens[next++]; token !== undefined && token !== ')'; token = tokens[next++]) {
      if (token === '|') {
        items = [];
        branches.push(items);
      } else items.push(/^[*+?{]/.test(token) ? repeat(items.pop() as RegexNode, token) : atom(token));
    }
    return { kind: 'choice', items: branches.map((branch) => ({ kind: 'sequence', items: branch })) };
  }

  function atom(token: string): RegexNode {
    if (token === '(') return { kind: 'group', index: ++groupCount, body: choice() };
    if (token === '(?:') return choice();
    if (token.startsWith('(')) {
      return { kind: 'lookAround', isBehind: token.includes('<'), isNegative: token.includes('!'), body: choice() };
    }
    if (/^\\[1-9]/.test(token)) return { kind: 'backReference' };
    return { kind: /^(?:[$^]|\\[bB])$/.test(token) ? 'anchor' : 'character', source: token };
  }

  return choice();
}

function repeat(body: RegexNode, quantifier: string): RegexNode {
  const counts = QUANTIFIERS[quantifier.charAt(0)] ?? quantifier.replace(/[{}?]/g, '');
  const [min, max = min] = counts.split(',');
  const isLazy = quantifier.length > 1 && quantifier.endsWith('?');
  return { kind: 'repeat', min: Number(min), max: max === '' ? Infinity : Number(max), isLazy, body };
}

/** Lists the node and every node inside it. */
export function nodesOf(node: RegexNode): RegexNode[] {
  return [node, ...('items' in node ? node.items : 'body' in node ? [node.body] : []).flatMap(nodesOf)];
}

export function groupsOf(node: RegexNode): number[] {
  return nodesOf(node).flatMap((inner) => (inner.kind === 'group' ? [inner.index] : []));
}
