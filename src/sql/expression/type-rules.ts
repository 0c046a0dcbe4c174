// Defines how Flink's types combine. The rules for DECIMAL are those of its LogicalTypeMerging.
import { printDataType } from './data-types.js';
import { type DataType, type Position, SqlError, type TypeName } from './tree.js';
import type { Typed } from './typed.js';

export const BOOLEAN: DataType = { name: 'BOOLEAN' };
export const INT: DataType = { name: 'INT' };
export const BIGINT: DataType = { name: 'BIGINT' };
export const DOUBLE: DataType = { name: 'DOUBLE' };
export const STRING: DataType = { name: 'VARCHAR' };
export const BYTES: DataType = { name: 'VARBINARY' };
export const TIMESTAMP: DataType = { name: 'TIMESTAMP', precision: 9 };

const INTEGER_DIGITS: Partial<Record<TypeName, number>> = { TINYINT: 3, SMALLINT: 5, INT: 10, BIGINT: 19 };
const MOMENTS: readonly TypeName[] = ['DATE', 'TIMESTAMP', 'TIMESTAMP_LTZ'];

export const isInteger = ({ name }: DataType): boolean => name in INTEGER_DIGITS;
export const isFloating = ({ name }: DataType): boolean => name === 'FLOAT' || name === 'DOUBLE';
export const isNumber = (type: DataType): boolean => isInteger(type) || isFloating(type) || type.name === 'DECIMAL';
export const isText = ({ name }: DataType): boolean => name === 'CHAR' || name === 'VARCHAR';
export const isBytes = ({ name }: DataType): boolean => name === 'BINARY' || name === 'VARBINARY';
export const isMoment = ({ name }: DataType): boolean => MOMENTS.includes(name);
export const isInterval = ({ name }: DataType): boolean => name.startsWith('INTERVAL');
/** An open type becomes whatever type its context needs. */
export const isOpen = ({ name }: DataType): boolean => name === 'NULL' || name === 'UNKNOWN';

function isSameType(a: DataType, b: DataType): boolean {
  return a.name === b.name && a.precision === b.precision && a.scale === b.scale && a.wide === b.wide;
}

export function canCast(from: DataType, to: DataType): boolean {
  if (isOpen(from) || from.name === to.name) return true;
  if (isInterval(from) || isInterval(to)) return false;
  if (isText(from) || isText(to)) return true;
  const isQuantity = (type: DataType): boolean => isNumber(type) || type.name === 'BOOLEAN';
  if (isQuantity(from)) return isQuantity(to);
  if (isBytes(from)) return isBytes(to);
  return isMoment(from) && (isMoment(to) || (to.name === 'TIME' && from.name !== 'DATE'));
}

export function castTo(operand: Typed, type: DataType): Typed {
  return isSameType(operand.type, type) ? operand : { kind: 'cast', type, operand, tries: false };
}

export function mismatch(what: string, operands: readonly Typed[], at: Position): SqlError {
  const names = new Set(operands.map(({ type }) => printDataType(type)));
  return new SqlError(`${what} cannot be applied to ${[...names].slice(0, 4).join(' and ')}`, at);
}

/** Returns the type that holds the values of both, if there is one. */
export function commonType(a: DataType, b: DataType): DataType | undefined {
  if (isOpen(a) || isOpen(b)) return a.name === 'NULL' || (isOpen(a) && !isOpen(b)) ? b : a;
  if (isSameType(a, b)) return a;
  if (isText(a) && isText(b)) return STRING;
  if (isBytes(a) && isBytes(b)) return BYTES;
  const precision = Math.max(a.precision ?? 0, b.precision ?? 0);
  if (isMoment(a) && isMoment(b))
    return { name: (MOMENTS.indexOf(a.name) > MOMENTS.indexOf(b.name) ? a : b).name, precision };
  if (a.name === 'TIME' && b.name === 'TIME') return { name: 'TIME', precision };
  if (!isNumber(a) || !isNumber(b)) return undefined;
  if (isFloating(a) || isFloating(b)) {
    return [a, b].every((type) => type.name === 'FLOAT' || isInteger(type)) ? { name: 'FLOAT' } : DOUBLE;
  }
  if (isInteger(a) && isInteger(b)) {
    const order = (digitsOf(a)?.precision ?? 0) - (digitsOf(b)?.precision ?? 0);
    return order > 0 || (order === 0 && a.wide) ? a : b;
  }
  const [x, y] = [digitsOf(a), digitsOf(b)];
  if (!x || !y) return { name: 'DECIMAL' };
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.min(Math.max(x.scale, y.scale), 38 - whole);
  return { name: 'DECIMAL', precision: whole + scale, scale };
}

/** Converts alternatives, such as the results of a CASE, to their common type. */
export function unify(what: string, operands: readonly Typed[], at: Position): Typed[] {
  let type: DataType | undefined = { name: 'NULL' };
  for (const operand of operands) type = type && commonType(type, operand.type);
  if (!type) throw mismatch(what, operands, at);
  return operands.map((operand) => castTo(operand, type));
}

/** Converts values so that they can be compared. Text is read as whatever it is compared with. */
export function comparable(what: string, operands: readonly Typed[], at: Position): Typed[] {
  const settled = operands.map(({ type }) => type).filter((type) => !isOpen(type) && !isText(type));
  if (settled.length === 0)
    return operands.map((operand) => (isText(operand.type) ? operand : castTo(operand, STRING)));
  const hasNumber = settled.some(isNumber);
  let type: DataType | undefined = { name: 'NULL' };
  for (const next of settled) type = type && commonType(type, hasNumber && next.name === 'BOOLEAN' ? INT : next);
  if (!type || !operands.every((operand) => type && canCast(operand.type, type))) throw mismatch(what, operands, at);
  // The conversion for a comparison must not lose a digit.
  if (isInteger(type) && operands.every((operand) => isInteger(operand.type))) return [...operands];
  if (isInteger(type) || type.name === 'DECIMAL') type = { name: 'DECIMAL' };
  // As in Flink, an instant is converted to local time when it is compared with a TIMESTAMP that is not a literal.
  if (operands.some((operand) => operand.type.name === 'TIMESTAMP' && operand.kind !== 'constant')) type = TIMESTAMP;
  if (type.name.startsWith('TIME')) type = { name: type.name, precision: 9 };
  return operands.map((operand) => (operand.type.name === type.name ? operand : castTo(operand, type)));
}

function digitsOf(type: DataType): { precision: number; scale: number } | undefined {
  const precision = type.name === 'BIGINT' && type.wide ? 20 : (INTEGER_DIGITS[type.name] ?? type.precision);
  return precision === undefined ? undefined : { precision, scale: type.scale ?? 0 };
}

export function decimalResult(operator: string, left: DataType, right: DataType): DataType {
  const [a, b] = [digitsOf(left), digitsOf(right)];
  if (!a || !b) return { name: 'DECIMAL' };
  const [wholeA, wholeB] = [a.precision - a.scale, b.precision - b.scale];
  let [whole, scale] = [Math.max(wholeA, wholeB) + 1, Math.max(a.scale, b.scale)];
  if (operator === '*') [whole, scale] = [wholeA + wholeB + 1, a.scale + b.scale];
  if (operator === '/') [whole, scale] = [wholeA + b.scale, Math.max(6, a.scale + b.precision + 1)];
  if (operator === '%') whole = Math.min(wholeA, wholeB);
  if (whole + scale <= 38) return { name: 'DECIMAL', precision: whole + scale, scale };
  return { name: 'DECIMAL', precision: 38, scale: Math.max(38 - whole, Math.min(scale, 6)) };
}
