import { type KafkaRecord, RecordView } from '../core/broker.js';
import type { FormatName } from '../core/change.js';
import { RelayError } from '../core/errors.js';
import type { Bookmark, Decoder, Headless } from '../core/format.js';
import { type Message, Messages } from '../core/messages.js';
import { undecodable } from './faults.js';

/** Holds what the decoders of both formats have in common. */
export abstract class MessageDecoder implements Decoder {
  constructor(
    private readonly format: FormatName,
    protected readonly partition: number,
  ) {}

  abstract append(record: RecordView, messages: Messages): Headless | undefined;
  abstract finish(): void;
  abstract replay(record: KafkaRecord): void;
  abstract bookmark(): Bookmark | undefined;

  read(record: KafkaRecord): Message | Headless | undefined {
    const messages = new Messages(this.format, this.partition);
    const view = new RecordView().show(record);
    messages.beginRecord(view);
    try {
      const headless = this.append(view, messages);
      if (headless) return headless;
    } finally {
      this.finish();
    }
    messages.endRecord();
    return messages.messageAt(0);
  }

  protected haltFor(error: unknown, offset: number): RelayError {
    return error instanceof RelayError ? error : undecodable(this.format, this.partition, offset, error);
  }
}
