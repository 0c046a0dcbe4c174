import { once } from 'node:events';
import { createServer } from 'node:net';
import zlib from 'node:zlib';
import crc32c from 'kafkajs/src/protocol/recordBatch/crc32C/index.js';
import lz4js from 'lz4js';
import { Accounts } from '../../src/sandbox/kafka/accounts.js';
import { serveConnection } from '../../src/sandbox/kafka/connection.js';
import { Topics } from '../../src/sandbox/kafka/topics.js';
import { CODECS, int32 } from '../fuzz/reference-codecs.js';

const [FRAME_BYTES, MAGIC_AT, CHECKED_AT, RECORDS_AT] = [12, 16, 21, 61];
const ZSTD_BLOCK_BYTES = 128 * 1024;

/** Node 20 cannot compress zstd, so there the frame has stored blocks. */
function storedZstd(data: Buffer): Buffer {
  const parts = [Buffer.from('28b52ffd0038', 'hex')];
  for (let at = 0; at < data.length; at += ZSTD_BLOCK_BYTES) {
    const block = data.subarray(at, at + ZSTD_BLOCK_BYTES);
    const header = Buffer.alloc(3);
    header.writeUIntLE(block.length * 8 + Number(at + block.length === data.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

const WRITERS = { lz4: (data) => Buffer.from(lz4js.compress(data)), zstd: zlib.zstdCompressSync ?? storedZstd };

function compressed(batch: Buffer, codec: number): Buffer {
  const { name, write } = CODECS[codec];
  const records = (WRITERS[name] ?? write)(batch.subarray(RECORDS_AT));
  const packed = Buffer.concat([batch.subarray(0, RECORDS_AT), records]);
  packed.writeInt32BE(packed.length - FRAME_BYTES, FRAME_BYTES - 4);
  packed.writeInt16BE(codec, CHECKED_AT);
  packed.writeInt32BE(crc32c(packed.subarray(CHECKED_AT)) | 0, CHECKED_AT - 4);
  return packed;
}

/** A fetch of one partition ends with its batches, after their size. Other replies have no such place. */
function batchesAt(reply: Buffer): number | undefined {
  for (let at = 4; at < Math.min(200, reply.length - RECORDS_AT); at++)
    if (reply.readInt32BE(at - 4) === reply.length - at && reply[at + MAGIC_AT] === 2) return at;
  return undefined;
}

/** Serves one partition as the sandbox does, but the batches take turns with all of Kafka's codecs. */
export async function startCompressingBroker(subscription, password: string) {
  const server = createServer({ noDelay: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const [topics, accounts] = [new Topics(subscription), new Accounts({ password })];
  const codecs = new Set<string>();
  let turn = 0;

  function rewritten(reply: Buffer): Buffer {
    const start = batchesAt(reply);
    if (start === undefined) return reply;
    const batches = [];
    for (let at = start, end = 0; at < reply.length; at = end) {
      end = at + FRAME_BYTES + reply.readInt32BE(at + FRAME_BYTES - 4);
      const codec = turn++ % CODECS.length;
      codecs.add(CODECS[codec].name);
      batches.push(compressed(reply.subarray(at, end), codec));
    }
    const all = Buffer.concat(batches);
    return Buffer.concat([reply.subarray(0, start - 4), int32(all.length), all]);
  }

  server.on('connection', (socket) => {
    const write = socket.write.bind(socket);
    // The sandbox writes a reply's size, and then the reply with a callback.
    socket.write = (bytes, done) => {
      if (!done) return true;
      const reply = rewritten(bytes);
      return write(Buffer.concat([int32(reply.length), reply]), done);
    };
    void serveConnection(socket, { subscription, port, topics, accounts, requests: {} });
  });
  return { address: `127.0.0.1:${port}`, codecs, close: () => server.close() };
}
