// The JavaScript libraries for Snappy, LZ4 and zstd trust their input: a few damaged bytes make them loop for ever or
// return wrong data. So those codecs are our own. We skip their checksums, since the batch has one.
import { gunzipSync } from 'node:zlib';
import { MAX_MESSAGE_BYTES } from '../core/limits.js';
import { kernel } from '../kernel/kernel.js';
import { Refusal } from '../kernel/layout.js';
import { Refused } from '../kernel/refusals.js';
import { unzstd } from './zstd/frames.js';

type Codec = (data: Buffer) => Buffer;

function gunzip(data: Buffer): Buffer {
  try {
    return gunzipSync(data, { maxOutputLength: MAX_MESSAGE_BYTES });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? new Refused(Refusal.TOO_LARGE) : error;
  }
}

function inKernel(name: 'unsnappy' | 'unlz4'): Codec {
  return (data) => {
    try {
      kernel.load(data);
      const size = kernel.calls[name](MAX_MESSAGE_BYTES);
      const from = kernel.calls.outputAt();
      return Buffer.from(kernel.bytes.subarray(from, from + size));
    } finally {
      kernel.release();
    }
  };
}

const CODECS: readonly Codec[] = [(data) => data, gunzip, inKernel('unsnappy'), inKernel('unlz4'), unzstd];

/** The lowest three bits of a batch's or a message's `attributes` name the codec. */
export function decompress(attributes: number, data: Buffer): Buffer {
  const codec = CODECS[attributes & 7];
  if (!codec) throw new Error(`its compression, number ${attributes & 7}, is unknown`);
  return codec(data);
}
