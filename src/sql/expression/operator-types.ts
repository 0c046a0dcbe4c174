import { type DataType, type Position, SqlError } from './tree.js';
import {
  BIGINT,
  BOOLEAN,
  canCast,
  castTo,
  commonType,
  comparable,
  decimalResult,
  INT,
  isBytes,
  isFloating,
  isInteger,
  isInterval,
  isMoment,
  isNumber,
  isOpen,
  isText,
  mismatch,
  STRING,
  TIMESTAMP,
} from './type-rules.js';
import type { PendingCall, Typed, TypedCall } from './typed.js';

const COMPARISONS = ['=', '<>', '<', '<=', '>', '>=', 'IN', 'BETWEEN', 'BETWEEN SYMMETRIC', 'IS DISTINCT FROM'];
const LOGIC = ['AND', 'OR', 'NOT', 'IS TRUE', 'IS FALSE', 'IS UNKNOWN'];

export function settled({ name, words }: PendingCall, type: DataType, args: readonly Typed[]): TypedCall {
  return { kind: 'call', type, name, args, words };
}

export function asCondition(what: string, operand: Typed, at: Position): Typed {
  if (operand.type.name === 'BOOLEAN' || isOpen(operand.type)) return castTo(operand, BOOLEAN);
  throw mismatch(what, [operand], at);
}

/** Bytes are not converted implicitly. The user must say with CAST which text they stand for. */
export function asText(what: string, operand: Typed, at: Position): Typed {
  if (isBytes(operand.type) || !canCast(operand.type, STRING)) throw mismatch(what, [operand], at);
  return isText(operand.type) ? operand : castTo(operand, STRING);
}

export function asNumber(what: string, operand: Typed, at: Position): Typed {
  if (isOpen(operand.type)) return castTo(operand, operand.type.name === 'NULL' ? INT : { name: 'DECIMAL' });
  if (!isNumber(operand.type)) throw mismatch(what, [operand], at);
  return operand;
}

export function typeOperator(call: PendingCall): Typed {
  const { name, args, at } = call;
  const each = (convert: typeof asText): Typed[] => args.map((arg) => convert(name, arg, at));
  const [first] = args as [Typed];
  if (COMPARISONS.includes(name)) return settled(call, BOOLEAN, comparable(name, args, at));
  if (LOGIC.includes(name)) return settled(call, BOOLEAN, each(asCondition));
  if (name === 'IS NULL') return settled(call, BOOLEAN, args);
  if (name === 'IS JSON') return settled(call, BOOLEAN, each(asText));
  if (name === '||') return settled({ ...call, name: 'CONCAT' }, STRING, each(asText));
  if (name === 'LIKE') {
    const escaper = args[2];
    if (escaper && (escaper.kind !== 'constant' || escaper.text?.length !== 1)) {
      throw new SqlError('ESCAPE needs one character in quotes', at);
    }
    return settled(call, BOOLEAN, each(asText));
  }
  if (name === 'NEGATE') {
    const operand = isInterval(first.type) ? first : asNumber('-', first, at);
    return settled(call, operand.type, [operand]);
  }
  return args.some(({ type }) => isInterval(type)) ? intervalArithmetic(call) : arithmetic(call);
}

export function arithmetic(call: PendingCall): Typed {
  const { name, at } = call;
  if (!call.args.every(({ type }) => isNumber(type) || isOpen(type))) throw mismatch(name, call.args, at);
  const args = call.args.map((arg) => asNumber(name, arg, at)) as [Typed, Typed];
  const [left, right] = args;
  const common = commonType(left.type, right.type) as DataType;
  if (isFloating(common)) return settled(call, common, [castTo(left, common), castTo(right, common)]);
  // A remainder is smaller than its divisor, and has its type.
  if (isInteger(common)) return settled(call, name === '%' ? right.type : common, args);
  const exact = args.map((arg) => (isInteger(arg.type) ? castTo(arg, { name: 'DECIMAL' }) : arg));
  return settled(call, decimalResult(name, left.type, right.type), exact);
}

function intervalArithmetic(call: PendingCall): Typed {
  const { name, args, at } = call;
  const [left, right] = args as [Typed, Typed];
  const [other, interval] = isInterval(right.type) ? [left, right] : [right, left];
  if (name === '*' && (isInteger(other.type) || isOpen(other.type))) {
    return settled(call, interval.type, [castTo(other, BIGINT), interval]);
  }
  if (name === '+' || (name === '-' && interval === right)) {
    if (other.type.name === interval.type.name) return settled(call, interval.type, args);
    const moment = isOpen(other.type) ? castTo(other, TIMESTAMP) : other;
    if (isMoment(moment.type) || (moment.type.name === 'TIME' && interval.type.name === 'INTERVAL_SECONDS')) {
      const by = name === '-' ? settled({ ...call, name: 'NEGATE' }, interval.type, [interval]) : interval;
      return settled({ ...call, name: 'SHIFT' }, moment.type, [moment, by]);
    }
  }
  throw mismatch(name, args, at);
}
