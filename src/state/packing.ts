// How a large document becomes compressed text, and the head item that describes that text. This is a stored format.
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { digest } from '../core/digest.js';
import { RelayError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { mebibytes } from '../core/limits.js';

const MAX_JSON_BYTES = 64 * 1024 * 1024;
const MAX_PACKED_BYTES = 4 * 1024 * 1024;

/** A dts-relay that cannot unpack documents knows only format 1, so it refuses a head as newer. */
const HEAD_MARK = { format: 2, encoding: 'brotli' } as const;

const BROTLI_OPTIONS = {
  params: {
    [constants.BROTLI_PARAM_QUALITY]: 2,
    // One sink's cursor can take 250 KB, and the next sink's repeats most of it. The 32 KB window of gzip misses that.
    [constants.BROTLI_PARAM_LGWIN]: 22,
  },
};

/** What every head has. `digest` is that of the packed text. */
export type Head = typeof HEAD_MARK & { readonly digest: string };

export function isHead(value: Json | undefined): value is Head {
  const { format, encoding } = (value ?? {}) as Partial<Head>;
  return format === HEAD_MARK.format && encoding === HEAD_MARK.encoding;
}

export function headOf(packed: string): Head {
  return { ...HEAD_MARK, digest: digest(packed) };
}

/** Returns base64, so each character is one byte in every store. */
export function pack(key: string, json: string): string {
  if (Buffer.byteLength(json) > MAX_JSON_BYTES) throw tooLarge(key, `${mebibytes(MAX_JSON_BYTES)} of JSON`);
  const packed = brotliCompressSync(json, BROTLI_OPTIONS).toString('base64');
  if (packed.length > MAX_PACKED_BYTES) throw tooLarge(key, `${mebibytes(MAX_PACKED_BYTES)} after compression`);
  return packed;
}

/** Returns undefined if `packed` is not the text that the head describes. */
export function unpack(head: Head, packed: string): Json | undefined {
  if (digest(packed) !== head.digest) return undefined;
  try {
    const bytes = brotliDecompressSync(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_JSON_BYTES });
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** Whether a document within the limits can have this many pages. */
export function isPageCount(count: number, pageBytes: number): boolean {
  return Number.isInteger(count) && count > 0 && count <= Math.ceil(MAX_PACKED_BYTES / pageBytes);
}

function tooLarge(key: string, limit: string): RelayError {
  return new RelayError('STATE_REFUSED', {
    message: `The state "${key}" cannot be saved, because it would take more than ${limit}.`,
    nextStep:
      'The stored state has not been changed. Divide the sinks among several relays, or backfill fewer tables at a time.',
  });
}
