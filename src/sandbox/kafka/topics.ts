import type { Subscription } from '../subscription.js';

const MAX_REMEMBERED_NAMES = 100;

/** Knows the topic names under which the one subscription is served. */
export class Topics {
  private readonly asked = new Set<string>();

  constructor(
    private readonly subscription: Subscription,
    private readonly onlyName: string | undefined,
  ) {}

  /** Returns no partitions for an unknown topic. */
  partitionsOf(topic: string): number[] {
    if (this.onlyName !== undefined && topic !== this.onlyName) return [];
    if (this.asked.size < MAX_REMEMBERED_NAMES) this.asked.add(topic);
    return this.subscription.partitions();
  }

  has(topic: string, partition: number): boolean {
    return this.partitionsOf(topic).includes(partition);
  }

  /** Answers a request for every topic. If any name is accepted, it lists the names that clients have used. */
  names(): string[] {
    return this.asked.size > 0 ? [...this.asked] : [this.onlyName ?? 'sandbox'];
  }
}
