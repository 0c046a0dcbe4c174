// A capture is a JSON Lines file with one Kafka record per line.
import { isUtf8 } from 'node:buffer';
import { closeSync, createReadStream, openSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import { captureLine, type KafkaRecord } from '../core/broker.js';
import { configError, RelayError, reasonOf } from '../core/errors.js';
import { grouped, MAX_CAPTURE_LINE_BYTES, MAX_CAPTURE_LINE_PARTS, mebibytes } from '../core/limits.js';

interface CapturedRecord extends KafkaRecord {
  readonly partition: number;
}

const MAX_PARTITION = 9999;
const LINE_FEED = 0x0a;

function bytesOf(base64: string, context: z.RefinementCtx): Buffer {
  const bytes = Buffer.from(base64, 'base64');
  // Buffer.from silently skips characters that it cannot read.
  if (bytes.toString('base64').replace(/=+$/, '') !== base64.replace(/==?$/, '')) context.addIssue('not base64');
  return bytes;
}

const capturedLine = z.object({
  partition: z.int().min(0).max(MAX_PARTITION),
  offset: z.int().min(0),
  timestamp: z.int(),
  headers: z.record(z.string(), z.string()).nullish(),
  value: z.string().transform(bytesOf).nullable(),
});

const EXPECTED: Readonly<Record<string, string>> = {
  partition: `a whole number from 0 to ${MAX_PARTITION}`,
  offset: 'a whole number',
  timestamp: 'a whole number of milliseconds',
  headers: 'an object of strings',
  value: 'base64 or null',
};

export async function* readCapture(path: string): AsyncGenerator<CapturedRecord> {
  const input = createReadStream(path);
  try {
    yield* parseCapture(input, path);
  } catch (error) {
    if (error instanceof RelayError) throw error;
    throw new RelayError('CAPTURE_INVALID', {
      message: `Cannot read ${path}: ${reasonOf(error)}.`,
      nextStep: 'Check the path.',
    });
  } finally {
    input.destroy();
  }
}

export async function* parseCapture(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<CapturedRecord> {
  const pieces: Buffer[] = [];
  let [line, bytes] = [1, 0];
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(LINE_FEED, start) + 1 || chunk.length;
      pieces.push(chunk.subarray(start, end));
      bytes += end - start;
      start = end;
      if (bytes > MAX_CAPTURE_LINE_BYTES)
        throw captureError(path, line, `it is longer than ${mebibytes(MAX_CAPTURE_LINE_BYTES)}`);
      if (chunk[end - 1] !== LINE_FEED) break;
      const record = parseLine(Buffer.concat(pieces.splice(0)), path, line++);
      bytes = 0;
      if (record) yield record;
    }
  }
  const last = parseLine(Buffer.concat(pieces), path, line);
  if (last) yield last;
}

/** JSON.parse has no limit on what it builds. Base64 has no commas or brackets, so a real record has few of them. */
function hasTooManyParts(bytes: Buffer): boolean {
  let parts = 0;
  for (const mark of bytes.length > MAX_CAPTURE_LINE_PARTS ? ',[{' : '') {
    for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + 1)) {
      if (++parts > MAX_CAPTURE_LINE_PARTS) return true;
    }
  }
  return false;
}

function captureError(path: string, line: number, fault: string): RelayError {
  return new RelayError('CAPTURE_INVALID', {
    message: `${path}, line ${line}: ${fault}.`,
    nextStep: 'A capture is UTF-8 with one Kafka record a line, as the tail command writes it with --capture.',
  });
}

function parseLine(bytes: Buffer, path: string, line: number): CapturedRecord | undefined {
  if (!isUtf8(bytes)) throw captureError(path, line, 'this is not UTF-8');
  if (hasTooManyParts(bytes))
    throw captureError(path, line, `it has more than ${grouped(MAX_CAPTURE_LINE_PARTS)} commas and brackets`);
  // `trim` also removes a byte order mark.
  const json = bytes.toString().trim();
  if (json === '') return undefined;
  let parsed: unknown;
  try {
    parsed = JSON.parse(json);
  } catch {
    throw captureError(path, line, 'this is not one whole JSON object');
  }
  // Lines have no format number yet. Unknown members are ignored, so a later release must use this to mark a change.
  if (Number((parsed as { format?: unknown } | null)?.format) > 1)
    throw captureError(path, line, 'its format is newer than this dts-relay');
  const { data, error } = capturedLine.safeParse(parsed);
  if (data) return { ...data, headers: data.headers ?? {} };
  const member = error.issues[0]?.path[0] as string | undefined;
  throw captureError(path, line, member ? `"${member}" must be ${EXPECTED[member]}` : 'this is not a JSON object');
}

export class CaptureWriter {
  private readonly file: number;

  constructor(private readonly path: string) {
    try {
      // The file is private, since it holds whole rows. It must be new, since an older capture may be irreplaceable.
      this.file = openSync(path, 'wx', 0o600);
    } catch (error) {
      throw this.cannotWrite(error);
    }
  }

  readonly write = (partition: number, records: readonly KafkaRecord[]): void => {
    const lines = records.map((record) => captureLine(partition, record));
    try {
      writeFileSync(this.file, lines.join(''));
    } catch (error) {
      throw new RelayError('SINK_REFUSED', this.cannotWrite(error));
    }
  };

  close(): void {
    closeSync(this.file);
  }

  private cannotWrite(error: unknown): RelayError {
    return configError(
      `Cannot write the capture ${this.path}: ${reasonOf(error)}.`,
      'Name a file that does not exist yet, in a folder with room for it.',
    );
  }
}
