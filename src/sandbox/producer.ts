import { type Division, EventDivider } from './division.js';
import { createEncoder, type EncoderOptions } from './encoders.js';
import type { Encoder, SourceEvent } from './events.js';
import type { Subscription } from './subscription.js';

export interface ProducerOptions extends EncoderOptions, Division {
  /** This is Tencent's `ShardId`. Each shard of a subscription has a producer of its own. */
  readonly shard?: string;
}

/** Acts as the vendor: it divides the source's events among the partitions and encodes them. */
export class Producer {
  private readonly encoders: Encoder[] = [];
  private readonly divider: EventDivider;

  constructor(
    private readonly subscription: Subscription,
    private readonly options: ProducerOptions = {},
  ) {
    this.divider = new EventDivider(options);
  }

  write(events: readonly SourceEvent[]): void {
    const { subscription, options } = this;
    const partitionCount = subscription.format === 'alibaba-avro' ? 1 : subscription.partitions().length;
    for (const [partition, share] of this.divider.divide(events, partitionCount).entries()) {
      this.encoders[partition] ??= createEncoder(subscription.format, options);
      subscription.append(partition, this.encoders[partition].encode(share, options.shard));
    }
  }
}
