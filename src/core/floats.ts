/** Returns the number with the fewest digits that rounds to the same 32-bit float. */
export function shortestFloat(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  const isPowerOfTwo = Number.isInteger(Math.log2(Math.abs(value)));
  for (let digits = 1; digits < 9; digits++) {
    const nearest = Number(value.toPrecision(digits));
    if (Math.fround(nearest) === value) return nearest;
    if (!isPowerOfTwo) continue;
    // Floats lie twice as far apart above a power of two, so the next decimal up can fit where the nearest does not.
    const step = Math.sign(value) * 10 ** (Math.floor(Math.log10(Math.abs(value))) - digits + 1);
    const above = Number((nearest + step).toPrecision(digits));
    if (Math.fround(above) === value) return above;
  }
  return Number(value.toPrecision(9));
}

/** Formats a number as `Double.toString` and `Float.toString` do in Java 19 and later. */
export function javaNumber(value: number, type: 'float' | 'double'): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const size = Math.abs(value);
  if (size >= 1e-3 && size < 1e7) return Number.isInteger(value) ? `${value}.0` : String(value);
  const shortest = value.toExponential();
  // Java writes at least two digits, and picks the nearest two: the smallest double is 4.9E-324, not 5.0E-324.
  const text = shortest.includes('.') ? shortest : (type === 'float' ? Math.fround(value) : value).toExponential(1);
  return text.replace(/e\+?/, 'E');
}
