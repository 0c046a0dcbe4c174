import { own } from '../../core/json.js';
import { BARE_FUNCTIONS, checkArity, functionName } from './catalogue.js';
import { type Cursor, reading } from './cursor.js';
import { parseDataType, wholeNumber } from './data-types.js';
import { SPECIAL_FORMS } from './special-forms.js';
import { type Call, checkSize, type Expression, type Literal, MAX_DEPTH, type Position, tooDeep } from './tree.js';

/** Gives each operator's precedence, as in Calcite, whose parser Flink uses. */
export const BINDING = { OR: 1, AND: 2, NOT: 3, IS: 4, COMPARE: 5, MATCH: 6, SUM: 7, PRODUCT: 8, SIGN: 9 } as const;

export const INFIX: Readonly<Record<string, number>> = {
  ...Object.fromEntries(['=', '<>', '!=', '<', '<=', '>', '>='].map((name) => [name, BINDING.COMPARE])),
  ...Object.fromEntries(['+', '-'].map((name) => [name, BINDING.SUM])),
  ...Object.fromEntries(['*', '/', '%', '||'].map((name) => [name, BINDING.PRODUCT])),
};

const MATCHES = ['IN', 'BETWEEN', 'LIKE', 'SIMILAR'];
const INTERVAL_UNITS = ['YEAR', 'QUARTER', 'MONTH', 'WEEK', 'DAY', 'HOUR', 'MINUTE', 'SECOND'];

export function parseExpression(input: string | Cursor): Expression {
  return reading(input, (cursor) => {
    const at = cursor.position;
    const expression = new Parser(cursor).expression();
    checkSize(expression, undefined, at);
    return expression;
  });
}

function call(name: string, args: Expression[], at: Position): Call {
  return { kind: 'call', name, args, at };
}

class Parser {
  private depth = 0;

  constructor(private readonly cursor: Cursor) {}

  /** Reads an expression whose operators have a precedence of at least `least`. */
  expression(least = 0): Expression {
    // One level of the tree may take two levels of the parser: one for an operand and one for its brackets.
    if (++this.depth > 2 * MAX_DEPTH) throw tooDeep(this.cursor.position);
    let left = this.prefixed();
    for (let next = this.extend(left, least); next; next = this.extend(left, least)) left = next;
    this.depth--;
    return left;
  }

  private extend(left: Expression, least: number): Expression | undefined {
    const { cursor } = this;
    const { keyword } = cursor.next;
    const at = cursor.position;
    if ((keyword === 'AND' || keyword === 'OR') && BINDING[keyword] >= least) {
      const args = [left];
      while (cursor.accept(keyword)) args.push(this.expression(BINDING[keyword] + 1));
      return call(keyword, args, at);
    }
    const binding = own(INFIX, keyword);
    if (binding !== undefined && binding >= least) {
      cursor.take();
      return call(keyword === '!=' ? '<>' : keyword, [left, this.expression(binding + 1)], at);
    }
    const isTest = BINDING.IS >= least && cursor.accept('IS');
    const isMatch = BINDING.MATCH >= least && MATCHES.includes(cursor.peek(keyword === 'NOT' ? 1 : 0).keyword);
    if (!isTest && !isMatch) return undefined;
    const isNegated = cursor.accept('NOT');
    const plain = isTest ? this.test(left, at) : this.match(left, at);
    return isNegated ? call('NOT', [plain], at) : plain;
  }

  private test(left: Expression, at: Position): Call {
    const { cursor } = this;
    if (cursor.accept('DISTINCT', 'FROM')) return call('IS DISTINCT FROM', [left, this.expression(BINDING.MATCH)], at);
    const word = cursor.expectAny('NULL', 'TRUE', 'FALSE', 'UNKNOWN', 'JSON');
    if (word !== 'JSON') return call(`IS ${word}`, [left], at);
    return {
      ...call('IS JSON', [left], at),
      words: [cursor.acceptAny('VALUE', 'OBJECT', 'ARRAY', 'SCALAR') ?? 'VALUE'],
    };
  }

  private match(left: Expression, at: Position): Call {
    const { cursor } = this;
    const value = (): Expression => this.expression(BINDING.SUM);
    if (cursor.accept('IN')) {
      cursor.expect('(');
      const items = cursor.list(() => this.expression());
      cursor.expect(')');
      return call('IN', [left, ...items], at);
    }
    if (cursor.accept('BETWEEN')) {
      const name = cursor.acceptAny('SYMMETRIC', 'ASYMMETRIC') === 'SYMMETRIC' ? 'BETWEEN SYMMETRIC' : 'BETWEEN';
      const low = value();
      cursor.expect('AND');
      return call(name, [left, low, value()], at);
    }
    if (!cursor.accept('LIKE')) throw cursor.error('SIMILAR TO is not supported');
    const pattern = value();
    return call('LIKE', cursor.accept('ESCAPE') ? [left, pattern, value()] : [left, pattern], at);
  }

  private prefixed(): Expression {
    const { cursor } = this;
    const at = cursor.position;
    if (cursor.accept('NOT')) return call('NOT', [this.expression(BINDING.NOT)], at);
    const sign = cursor.acceptAny('-', '+');
    if (!sign) return this.primary();
    // The sign belongs to the number, or -2147483648 would not be an INT.
    if (sign === '-' && cursor.next.kind === 'number') {
      return { kind: 'literal', form: 'NUMBER', text: `-${cursor.take().text}`, at };
    }
    const operand = this.expression(BINDING.SIGN);
    return sign === '-' ? call('NEGATE', [operand], at) : operand;
  }

  private primary(): Expression {
    const { cursor } = this;
    const { kind, keyword } = cursor.next;
    const at = cursor.position;
    if (keyword === 'SELECT' || keyword === 'EXISTS' || keyword === 'WITH') {
      throw cursor.error(`a subquery (${keyword}) is not supported`);
    }
    if (cursor.accept('(')) {
      const inner = this.expression();
      cursor.expect(')');
      return inner;
    }
    const literal = this.literal();
    if (literal) return literal;
    if (cursor.accept('CASE')) return this.caseBody(at);
    if (kind === 'word' && cursor.peek(1).keyword === '(') return this.functionCall(at);
    if (BARE_FUNCTIONS.includes(keyword)) return call(cursor.take().keyword, [], at);
    if (kind === 'word' && cursor.peek(1).keyword === '[') throw cursor.error(`${keyword}[…] is not supported`);
    if (!cursor.isAtName) throw cursor.expected('a value');

    const qualifier: string[] = [];
    let name = cursor.name();
    while (cursor.accept('.')) {
      qualifier.push(name);
      name = cursor.name();
    }
    if (cursor.is('(')) throw cursor.error(`the function ${name.slice(0, 40)} is not known`, at);
    return { kind: 'column', name, ...(qualifier.length > 0 && { qualifier }), at };
  }

  private literal(): Literal | undefined {
    const { cursor } = this;
    const { kind, keyword } = cursor.next;
    const at = cursor.position;
    const literal = (form: Literal['form'], text: string): Literal => ({ kind: 'literal', form, text, at });
    if (kind === 'number') return literal('NUMBER', cursor.take().text);
    if (kind === 'string') return literal('STRING', cursor.take().text);
    if (kind === 'binary') return literal('BINARY', cursor.take().text);
    if (cursor.acceptAny('NULL', 'UNKNOWN')) return literal('NULL', 'NULL');
    if (cursor.acceptAny('TRUE', 'FALSE')) return literal('BOOLEAN', keyword);
    if ((keyword === 'DATE' || keyword === 'TIME' || keyword === 'TIMESTAMP') && cursor.peek(1).kind === 'string') {
      cursor.take();
      return literal(keyword, cursor.string());
    }
    if (!cursor.accept('INTERVAL')) return undefined;
    const sign = cursor.acceptAny('-', '+') === '-' ? '-' : '';
    const text = (sign + cursor.string().trim()).replace(/^(?:--|\+)(?=\d)/, '').replace(/^-\+(?=\d)/, '-');
    const units = [this.intervalUnit()];
    if (cursor.accept('TO')) units.push(this.intervalUnit());
    return { ...literal('INTERVAL', text), units };
  }

  private intervalUnit(): string {
    const { cursor } = this;
    const unit = INTERVAL_UNITS.find((name) => cursor.acceptAny(name, `${name}S`));
    if (!unit) throw cursor.expected(`one of ${INTERVAL_UNITS.join(', ')}`);
    if (cursor.accept('(')) {
      cursor.list(() => wholeNumber(cursor, 0, 10));
      cursor.expect(')');
    }
    return unit;
  }

  private caseBody(at: Position): Expression {
    const { cursor } = this;
    const operand = cursor.is('WHEN') ? undefined : this.expression();
    const branches = [];
    do {
      cursor.expect('WHEN');
      const when = operand ? cursor.list(() => this.expression()) : [this.expression()];
      cursor.expect('THEN');
      branches.push({ when, result: this.expression() });
    } while (cursor.is('WHEN'));
    const otherwise = cursor.accept('ELSE') ? this.expression() : undefined;
    cursor.expect('END');
    return { kind: 'case', ...(operand && { operand }), branches, ...(otherwise && { otherwise }), at };
  }

  private functionCall(at: Position): Expression {
    const { cursor } = this;
    const written = cursor.take().keyword;
    cursor.expect('(');
    if (written === 'CAST' || written === 'TRY_CAST') {
      const operand = this.expression();
      cursor.expect('AS');
      const type = parseDataType(cursor);
      cursor.expect(')');
      return { kind: 'cast', operand, type, tries: written === 'TRY_CAST', at };
    }
    const name = this.knownName(written, at);
    const expression = (): Expression => this.expression();
    const parts = own(SPECIAL_FORMS, name)?.read(cursor, () => this.expression(BINDING.SUM), expression) ?? {
      args: cursor.is(')') ? [] : cursor.list(expression),
    };
    cursor.expect(')');
    if (cursor.is('OVER')) throw cursor.error('a window (OVER) is not supported');
    checkArity(name, parts.args.length, at);
    return { kind: 'call', name, ...parts, at };
  }

  /** For `SUM(a) OVER (…)`, the error names the window, since that is the part that the user must remove. */
  private knownName(written: string, at: Position): string {
    try {
      return functionName(written, at);
    } catch (error) {
      let ahead = 0;
      for (let open = 1; open > 0 && this.cursor.peek(ahead).kind !== 'end'; ahead++) {
        const { keyword } = this.cursor.peek(ahead);
        open += keyword === '(' ? 1 : keyword === ')' ? -1 : 0;
      }
      if (this.cursor.peek(ahead).keyword !== 'OVER') throw error;
      throw this.cursor.error(`a window (${written.slice(0, 40)} with OVER) is not supported`, at);
    }
  }
}
