import { crc32 } from '../core/checksum.js';
import { createEncoder, type EncoderOptions } from './encoders.js';
import type { Encoder, SourceEvent } from './events.js';
import type { Subscription } from './subscription.js';

/** Acts as the vendor: it distributes the source's events among the partitions and encodes them. */
export class Producer {
  private readonly encoders: Encoder[] = [];

  constructor(
    private readonly subscription: Subscription,
    private readonly options: EncoderOptions = {},
  ) {}

  write(events: readonly SourceEvent[]): void {
    const { subscription } = this;
    const partitions = subscription.format === 'alibaba-avro' ? [0] : subscription.partitions();
    for (const partition of partitions) {
      const share = events.filter((event) => belongsTo(event, partition, partitions.length));
      this.encoders[partition] ??= createEncoder(subscription.format, this.options);
      subscription.append(partition, this.encoders[partition].encode(share));
    }
  }
}

function belongsTo(event: SourceEvent, partition: number, partitionCount: number): boolean {
  if (event.kind === 'heartbeat') return true;
  return partition === (event.kind === 'rows' ? crc32(Buffer.from(event.table.name)) % partitionCount : 0);
}
