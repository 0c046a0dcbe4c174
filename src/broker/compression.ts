// Node 20 has only gzip, so the other codecs are our own. The JavaScript libraries for them trust their input: a few
// damaged bytes make them loop for ever or return wrong data. We skip the codecs' checksums, since the batch has one.
import { gunzipSync } from 'node:zlib';
import { MAX_MESSAGE_BYTES } from '../core/limits.js';
import { unlz4 } from './codecs/lz4.js';
import { tooLarge } from './codecs/output.js';
import { unsnappy } from './codecs/snappy.js';
import { unzstd } from './codecs/zstd.js';

function gunzip(data: Buffer): Buffer {
  try {
    return gunzipSync(data, { maxOutputLength: MAX_MESSAGE_BYTES });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error;
  }
}

const CODECS: readonly ((data: Buffer) => Buffer)[] = [(data) => data, gunzip, unsnappy, unlz4, unzstd];

/** The lowest three bits of a batch's or a message's `attributes` name the codec. */
export function decompress(attributes: number, data: Buffer): Buffer {
  const codec = CODECS[attributes & 7];
  if (!codec) throw new Error(`its compression, number ${attributes & 7}, is unknown`);
  return codec(data);
}
