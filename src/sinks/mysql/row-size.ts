// MySQL refuses a table whose columns could together pass either of two limits.
import { INTEGER_BITS } from '../../schema/ranges.js';
import { parseDataType } from '../../sql/ddl/data-type.js';

const ROW_BYTES = 65_535;
/** InnoDB keeps at most this much of a row in its page. Of a longer value, only IN_PAGE_BYTES count. */
const PAGE_BYTES = 8126;
const IN_PAGE_BYTES = 41;
/** The rest is left for columns that are added or enlarged later. */
const SHARE = 0.6;

export function fitsRowLimit(types: readonly string[]): boolean {
  const sizes = types.map(sizeOf);
  const row = sizes.reduce((sum: number, size) => sum + (size ?? 12), 0);
  const page = sizes.reduce((sum: number, size) => sum + Math.min(size ?? Infinity, IN_PAGE_BYTES), 0);
  return row <= SHARE * ROW_BYTES && page <= SHARE * PAGE_BYTES;
}

/** Returns the most bytes that a value takes, or undefined for TEXT and BLOB, which are stored apart. */
function sizeOf(declared: string): number | undefined {
  const { name = '', type, size } = parseDataType(declared) ?? {};
  if (type === 'text' || type === 'binary' || type === 'json' || type === 'geometry')
    return size === undefined ? undefined : size * (type === 'text' ? 4 : 1) + 2;
  return type === 'decimal' ? Math.ceil((size ?? 65) / 2) + 1 : (INTEGER_BITS[name] ?? 64) / 8;
}
