import type { KafkaRecord } from '../core/broker.js';
import type { Change } from '../core/change.js';
import { type Decoder, type Format, isHeadless } from '../core/format.js';
import type { Logger } from '../core/log.js';

interface Partition {
  decoder: Decoder;
  /** Holds the records from the first fragment of the oldest unfinished message on. */
  recent: KafkaRecord[];
}

/** Decodes records that it is given in order, for callers that have no log to search backwards. */
export class RecordDecoder {
  private readonly partitions = new Map<number, Partition>();

  constructor(
    private readonly format: Format,
    private readonly logger: Logger,
  ) {}

  read(number: number, record: KafkaRecord): readonly Change[] {
    const partition = this.partitions.get(number) ?? { decoder: this.format.createDecoder(number), recent: [] };
    this.partitions.set(number, partition);
    const message = partition.decoder.read(record);
    if (isHeadless(message)) {
      this.logger.warn(
        `Partition ${number} begins inside a message; its remains, from offset ${record.offset}, are passed over.`,
      );
      partition.decoder = this.format.createDecoder(number, message.resume(undefined));
      for (const earlier of partition.recent) partition.decoder.replay(earlier);
      return this.read(number, record);
    }
    const from = partition.decoder.bookmark()?.from ?? Number.POSITIVE_INFINITY;
    partition.recent.push(record);
    if (partition.recent[0]?.offset !== from)
      partition.recent = partition.recent.filter(({ offset }) => offset >= from);
    return message?.changes ?? [];
  }

  warnIfUnfinished(): void {
    for (const [
      number,
      {
        recent: [head],
      },
    ] of this.partitions) {
      if (head) this.logger.warn(`Partition ${number} ends inside the message that begins at offset ${head.offset}.`);
    }
  }
}
