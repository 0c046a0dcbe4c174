import type { Batch, BatchItem } from '../core/sink.js';
import { JsonWriter, literal } from '../outputs/json-writer.js';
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

/** Makes a function that joins the messages of as many whole changes, from the first, as fit in `maxBytes`. */
export function bodyWriter(output: Output, framing: Framing, maxBytes: number): (batch: Batch<BatchItem>) => Body {
  const [head, separator, tail] = [literal(framing.head), literal(framing.separator), literal(framing.tail)];
  let bytesEach = 1024;

  const begin = (out: JsonWriter): void => out.literal(out.length === 0 ? head : separator);
  const writeTexts = (out: JsonWriter, change: BatchItem, epoch: number): void => {
    for (const { text } of output.messages(change, epoch)) {
      begin(out);
      if (framing.isQuoted) out.string(text);
      else out.text(text);
    }
  };
  const write = output.write ?? writeTexts;

  return ({ changes, epoch }) => {
    const out = new JsonWriter(Math.ceil(Math.min(maxBytes + 2 * bytesEach, 1.1 * bytesEach * (changes.length + 1))));
    let count = 0;
    for (const change of changes) {
      const fitting = out.length;
      write(out, change, epoch, begin);
      if (out.length + tail.length > maxBytes && fitting > 0) {
        out.length = fitting;
        break;
      }
      count++;
    }
    if (out.length === 0) return { bytes: undefined, count };
    out.literal(tail);
    bytesEach = Math.min(out.length / count, maxBytes);
    return { bytes: out.bytes, count };
  };
}
