import type { Batch, BatchItem } from '../core/sink.js';
import { bytesOf, type JsonWriter, literal } from '../outputs/json-writer.js';
import type { Output } from '../outputs/output.js';

export interface Framing {
  readonly head: string;
  readonly separator: string;
  readonly tail: string;
  /** Each message is written as a JSON string. */
  readonly isQuoted?: boolean;
}

export interface Body {
  /** This is undefined if the output has no message for any of the changes. */
  readonly bytes: Buffer | undefined;
  /** The body covers this many changes, which is at least one. */
  readonly count: number;
}

/** Joins the messages of as many whole changes, from the first, as fit. The body is put into `spare` if it fits there. */
export type BodyWriter = (batch: Batch<BatchItem>, spare?: Buffer) => Body;

export function bodyWriter(output: Output, framing: Framing, maxBytes: number): BodyWriter {
  const [head, separator, tail] = [literal(framing.head), literal(framing.separator), literal(framing.tail)];

  const begin = (out: JsonWriter): void => out.literal(out.length === 0 ? head : separator);
  const writeTexts = (out: JsonWriter, change: BatchItem, epoch: number): void => {
    for (const { text } of output.messages(change, epoch)) {
      begin(out);
      if (framing.isQuoted) out.string(text);
      else out.text(text);
    }
  };
  const write = output.write ?? writeTexts;

  const writeAll = (out: JsonWriter, { changes, epoch }: Batch<BatchItem>): number => {
    let count = 0;
    for (const change of changes) {
      const fitting = out.length;
      write(out, change, epoch, begin);
      if (out.length + tail.size > maxBytes && fitting > 0) {
        out.truncate(fitting);
        break;
      }
      count++;
    }
    if (out.length > 0) out.literal(tail);
    return count;
  };

  return (batch, spare) => {
    let count = 0;
    const bytes = bytesOf((out) => {
      count = writeAll(out, batch);
    }, spare);
    return { bytes: bytes.length > 0 ? bytes : undefined, count };
  };
}
