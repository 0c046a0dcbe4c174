import type { Address, Broker, GroupOffset, PartitionLog } from '../core/broker.js';
import { RelayError } from '../core/errors.js';
import { Connection, type ConnectionOptions, connectToAny } from './connection.js';
import { describeTopic, leaderOf, type Metadata, partitionsOf } from './metadata.js';
import { KafkaPartitionLog } from './partition-log.js';

export interface BrokerOptions extends ConnectionOptions {
  readonly addresses: readonly Address[];
}

/** Brokers can briefly disagree about the leader, and would then redirect us back and forth. */
const MAX_LEADER_MOVES = 1;

/** Reads one topic by assignment. It joins no group, and holds no connection between its operations. */
export class KafkaBroker implements Broker {
  /** The last answer is kept, so that the partitions of one call need not each ask for their leader. */
  private metadata: Metadata | undefined;

  constructor(private readonly options: BrokerOptions) {}

  async partitions(signal: AbortSignal): Promise<number[]> {
    return partitionsOf(await this.describeAnew(signal))
      .map(({ partitionId }) => partitionId)
      .sort((a, b) => a - b);
  }

  async open(partition: number, signal: AbortSignal): Promise<PartitionLog> {
    let leader =
      (this.metadata && leaderOf(this.metadata, partition)) ?? leaderOf(await this.describeAnew(signal), partition);
    for (let moves = 0; leader && moves <= MAX_LEADER_MOVES; moves++) {
      const connection = new Connection(leader, this.options, signal);
      try {
        // We ask on the connection that will read, since only that answer says which cluster the records come from.
        const metadata = await this.describe(await connection.open());
        const current = leaderOf(metadata, partition);
        if (current?.nodeId === leader.nodeId) {
          return new KafkaPartitionLog(connection, this.options.topic, partition, metadata.clusterId ?? null);
        }
        leader = current;
        connection.close();
      } catch (error) {
        connection.close();
        this.metadata = undefined;
        throw error;
      }
    }
    throw noLeader(partition);
  }

  committed(groupId: string, partition: number, signal: AbortSignal): Promise<GroupOffset | undefined> {
    return this.using(this.connectToCoordinator(groupId, signal), async (connection) => {
      type Reply = { responses: { partitions: { offset: string; metadata: string | null }[] }[] };
      const topics = [{ topic: this.options.topic, partitions: [{ partition }] }];
      const stored = (await connection.request<Reply>('OffsetFetch', { groupId, topics })).responses[0]?.partitions[0];
      const offset = Number(stored?.offset ?? -1);
      return offset < 0 ? undefined : { offset, metadata: stored?.metadata ?? '' };
    });
  }

  async commit(groupId: string, partition: number, position: GroupOffset, signal: AbortSignal): Promise<void> {
    const topics = [{ topic: this.options.topic, partitions: [{ partition, ...position }] }];
    await this.using(this.connectToCoordinator(groupId, signal), (connection) =>
      connection.request('OffsetCommit', { groupId, groupGenerationId: -1, memberId: '', topics }),
    );
  }

  private describeAnew(signal: AbortSignal): Promise<Metadata> {
    return this.using(this.connectToAny(signal), (connection) => this.describe(connection));
  }

  private async describe(connection: Connection): Promise<Metadata> {
    this.metadata = await describeTopic(connection, this.options.topic);
    return this.metadata;
  }

  private async connectToCoordinator(groupId: string, signal: AbortSignal): Promise<Connection> {
    const asked = await this.connectToAny(signal);
    const { coordinator } = await asked
      .request<{ coordinator: Address }>('GroupCoordinator', { groupId })
      .catch((error) => {
        asked.close();
        throw error;
      });
    // A new connection would take up to five round trips to log in.
    if (asked.isTo(coordinator)) return asked;
    asked.close();
    return new Connection(coordinator, this.options, signal).open();
  }

  private connectToAny(signal: AbortSignal): Promise<Connection> {
    return connectToAny(this.options.addresses, this.options, signal);
  }

  private async using<T>(opening: Promise<Connection>, work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await opening;
    try {
      return await work(connection);
    } finally {
      connection.close();
    }
  }
}

function noLeader(partition: number): RelayError {
  return new RelayError('BROKER_UNAVAILABLE', {
    message: `Partition ${partition} has no leader at the moment.`,
    nextStep: "The next call tries again. If this lasts, check the subscription in the vendor's console.",
  });
}
