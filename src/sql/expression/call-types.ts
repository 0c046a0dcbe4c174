import { own } from '../../core/json.js';
import { parseZoneSetting } from '../../core/zones.js';
import { signatureOf } from './catalogue.js';
import { parseDataType } from './data-types.js';
import { translateRegex } from './java-regex.js';
import { typeLiteral } from './literals.js';
import { arithmetic, asCondition, asNumber, asText, settled, typeOperator } from './operator-types.js';
import { parseDatePattern, parseJsonPath } from './patterns.js';
import { type DataType, SqlError } from './tree.js';
import {
  BIGINT,
  BOOLEAN,
  BYTES,
  canCast,
  castTo,
  comparable,
  DOUBLE,
  isBytes,
  isInteger,
  isInterval,
  isMoment,
  isOpen,
  isText,
  mismatch,
  STRING,
  TIMESTAMP,
  unify,
} from './type-rules.js';
import type { PendingCall, Typed, TypedCall } from './typed.js';

type Rule = (call: PendingCall, ...args: [Typed, Typed, Typed]) => Typed;

const NULL: Typed = { kind: 'constant', type: { name: 'NULL' }, text: null };
const CLOCK_UNITS = ['HOUR', 'MINUTE', 'SECOND', 'MILLISECOND', 'MICROSECOND'];
const DAY_AND_TIME = 'yyyy-MM-dd HH:mm:ss';

export function typeCall(pending: PendingCall): Typed {
  const signature = signatureOf(pending.name);
  if (!signature) return typeOperator(pending);
  const { parameters, result } = signature;
  const args = pending.args.map((arg, i) => asParameter(pending, arg, parameters[i] ?? parameters.at(-1)));
  const call = { ...pending, args };
  if (result !== '*') return { ...settled(call, parseDataType(result), args), ...literalArguments(call) };
  return (own(RULES, call.name) as Rule)(call, ...(args.slice(0, 3) as [Typed, Typed, Typed]));
}

function asParameter({ name, at }: PendingCall, arg: Typed, parameter: string | undefined): Typed {
  if (isInterval(arg.type)) throw mismatch(name, [arg], at);
  if (parameter === 'any') return arg;
  if (parameter === 'text') return asText(name, arg, at);
  if (parameter === 'bytes') return isBytes(arg.type) ? arg : castTo(asText(name, arg, at), BYTES);
  const number = asNumber(name, arg, at);
  if (parameter === 'double') return castTo(number, DOUBLE);
  return parameter === 'int' && !isInteger(number.type) ? castTo(number, BIGINT) : number;
}

/** A pattern must be a literal, because one from a row could not be checked before the relay runs. */
function literal({ name, args, at }: PendingCall, index: number, otherwise?: string): string {
  const arg = args[index];
  const text = arg ? arg.kind === 'constant' && arg.text : otherwise;
  if (typeof text !== 'string') throw new SqlError(`argument ${index + 1} of ${name} must be a literal`, at);
  return text;
}

function literalArguments(call: PendingCall): Partial<TypedCall> {
  const { name, args, at } = call;
  switch (name) {
    case 'REGEXP':
    case 'REGEXP_EXTRACT':
    case 'REGEXP_REPLACE':
      return { regex: translateRegex(literal(call, 1), at) };
    case 'JSON_EXISTS':
    case 'JSON_QUERY':
      return { path: parseJsonPath(literal(call, 1), at) };
    case 'FROM_UNIXTIME':
      return { format: parseDatePattern(literal(call, 1, DAY_AND_TIME), 'write', at) };
    case 'UNIX_TIMESTAMP':
      return { format: parseDatePattern(literal(call, 1, DAY_AND_TIME), 'read', at) };
    case 'TO_DATE':
    case 'TO_TIMESTAMP':
      return args[1] ? { format: parseDatePattern(literal(call, 1), 'read', at) } : {};
    case 'CONVERT_TZ': {
      const zones = [1, 2].flatMap((index) => parseZoneSetting(literal(call, index)) ?? []);
      if (zones.length < 2) throw new SqlError('CONVERT_TZ needs zones such as Asia/Shanghai or +08:00', at);
      return { zones };
    }
    case 'SHA2':
      if (['224', '256', '384', '512'].includes(literal(call, 1))) return {};
      throw new SqlError('SHA2 needs a length of 224, 256, 384 or 512', at);
    case 'TO_TIMESTAMP_LTZ':
      if (['0', '3'].includes(literal(call, 1, '3'))) return {};
      throw new SqlError('TO_TIMESTAMP_LTZ needs a precision of 0 or 3', at);
    case 'JSON_OBJECT':
      for (let index = 0; index < args.length; index += 2) literal(call, index);
      return {};
    default:
      return {};
  }
}

export function typeCase(call: Pick<PendingCall, 'name' | 'at'>, conditions: Typed[], results: Typed[]): Typed {
  const all = unify(call.name, results.length > conditions.length ? results : [...results, NULL], call.at);
  const otherwise = all.at(-1) as Typed;
  const branches = conditions.map((when, i) => ({
    when: asCondition(call.name, when, call.at),
    result: all[i] as Typed,
  }));
  return { kind: 'case', type: otherwise.type, branches, otherwise };
}

function asMoment({ name, at }: PendingCall, arg: Typed, unit = 'DAY'): Typed {
  if (isOpen(arg.type) || isText(arg.type)) return castTo(arg, TIMESTAMP);
  if (isMoment(arg.type) || (arg.type.name === 'TIME' && CLOCK_UNITS.includes(unit))) return arg;
  throw mismatch(name, [arg], at);
}

const alike: Rule = (call) => {
  const args = unify(call.name, call.args, call.at) as [Typed];
  return settled({ ...call, name: call.name === 'IFNULL' ? 'COALESCE' : call.name }, args[0].type, args);
};

const sameType: Rule = (call, value) => settled(call, value.type, call.args);

const toWhole: Rule = (call, value) => {
  const [unit] = call.words;
  const arg = unit ? asMoment(call, value, unit) : asNumber(call.name, value, call.at);
  const type = arg.type.scale === undefined ? arg.type : { ...arg.type, scale: 0 };
  return settled({ ...call, name: unit ? `${call.name} TO` : call.name }, type, [arg]);
};

const toPlaces: Rule = (call, { type }) => {
  const { precision, scale } = type;
  if (precision === undefined || scale === undefined) return settled(call, type, call.args);
  const places = Number(literal(call, 1, '0'));
  const kept = Math.max(places, 0);
  const rounded: DataType = { name: 'DECIMAL', precision: Math.min(38, 1 + precision - scale + kept), scale: kept };
  return settled(call, places >= scale ? type : rounded, call.args);
};

function field(unit?: string): Rule {
  return (call, value) => {
    const words = unit ? [unit] : call.words;
    return settled({ ...call, name: 'EXTRACT', words }, BIGINT, [asMoment(call, value, words[0])]);
  };
}

const RULES: Readonly<Record<string, Rule>> = {
  ASSERT(call, condition) {
    // The reason reaches logs and alerts, so it cannot be made from a row.
    const words = [literal(call, 1)];
    return settled({ ...call, words }, BOOLEAN, [asCondition(call.name, condition, call.at)]);
  },
  COALESCE: alike,
  IFNULL: alike,
  GREATEST: alike,
  LEAST: alike,
  IF: (call, condition, yes, no) => typeCase(call, [condition], [yes, no]),
  NULLIF(call, value) {
    const isEqual = settled({ ...call, name: '=' }, BOOLEAN, comparable(call.name, call.args, call.at));
    return typeCase(call, [isEqual], [NULL, value]);
  },

  ABS: sameType,
  SIGN: sameType,
  FLOOR: toWhole,
  CEIL: toWhole,
  ROUND: toPlaces,
  TRUNCATE: toPlaces,
  MOD: (call) => arithmetic({ ...call, name: '%' }),
  HEX: (call, value) => settled(call, STRING, [isInteger(value.type) ? value : asParameter(call, value, 'bytes')]),

  EXTRACT: field(),
  ...Object.fromEntries(['YEAR', 'QUARTER', 'MONTH', 'WEEK', 'HOUR', 'MINUTE', 'SECOND'].map((u) => [u, field(u)])),
  DAYOFMONTH: field('DAY'),
  DAYOFWEEK: field('DOW'),
  DAYOFYEAR: field('DOY'),
  DATE_FORMAT: (call, value) => ({
    ...settled(call, STRING, [asMoment(call, value)]),
    format: parseDatePattern(literal(call, 1), 'write', call.at),
  }),
  TIMESTAMPADD(call, count, value) {
    const { words, at } = call;
    const [unit = ''] = words;
    const one = typeLiteral({ kind: 'literal', form: 'INTERVAL', text: '1', units: words, at });
    const by = typeOperator({ ...call, name: '*', args: [count, one] });
    const moment = asMoment(call, value, unit);
    const needsClock = moment.type.name === 'DATE' && CLOCK_UNITS.includes(unit);
    return typeOperator({
      ...call,
      name: '+',
      args: [needsClock ? castTo(moment, { name: 'TIMESTAMP', precision: 6 }) : moment, by],
    });
  },
  TIMESTAMPDIFF(call) {
    const moments = call.args.map((arg) => asMoment(call, arg, call.words[0]));
    return settled(call, { name: 'INT' }, comparable(call.name, moments, call.at));
  },

  JSON_VALUE(call, json) {
    const type = parseDataType(call.words[0] as string);
    const defaults = call.args.slice(2);
    if (!defaults.every((arg) => canCast(arg.type, type))) throw mismatch('DEFAULT', defaults, call.at);
    return {
      ...settled(call, type, [json, ...defaults.map((arg) => castTo(arg, type))]),
      path: parseJsonPath(literal(call, 1), call.at),
    };
  },
};
