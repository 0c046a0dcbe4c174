import type { Broker, GroupOffset, PartitionLog } from '../core/broker.js';
import { RelayError } from '../core/errors.js';

export interface Member {
  readonly topic: string;
  readonly group: string | undefined;
  readonly broker: Broker;
}

/**
 * PolarDB-X 1.0 has a topic, a group and a login for each of its instances. Like partitions, these topics have no order
 * between them. So each topic is read as one partition, whose number is its index in the list.
 */
export class TopicSet implements Broker {
  constructor(private readonly members: readonly Member[]) {}

  /** This contacts no broker, so that an outage of one instance delays only its own partition. */
  async partitions(): Promise<number[]> {
    return [...this.members.keys()];
  }

  async open(partition: number, signal: AbortSignal): Promise<PartitionLog> {
    const { broker, topic } = this.member(partition);
    if ((await broker.partitions(signal)).length > 1) {
      throw new RelayError('BROKER_REFUSED', {
        message: `Topic "${topic}" has several partitions, and those of source.topics may have only one.`,
        nextStep: 'Give it a relay of its own, with source.topic.',
      });
    }
    const log = await broker.open(0, signal);
    return {
      partition,
      cluster: log.cluster,
      range: () => log.range(),
      offsetForTime: (time) => log.offsetForTime(time),
      fetch: (offset, maxBytes) => log.fetch(offset, maxBytes),
      close: () => log.close(),
    };
  }

  async committed(_group: string, partition: number, signal: AbortSignal): Promise<GroupOffset | undefined> {
    const { broker, group } = this.member(partition);
    return group === undefined ? undefined : broker.committed(group, 0, signal);
  }

  async commit(_group: string, partition: number, position: GroupOffset, signal: AbortSignal): Promise<void> {
    const { broker, group } = this.member(partition);
    if (group !== undefined) await broker.commit(group, 0, position, signal);
  }

  private member(partition: number): Member {
    return this.members[partition] as Member;
  }
}
