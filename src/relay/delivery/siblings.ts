/** `left` means that the partition is read no further in this call, though it has more. */
export type SiblingState = 'reading' | 'awaiting' | 'caught-up' | 'left';

/** What the tasks of one sink know of each other, when each reads a partition by itself. */
export class Siblings {
  /** One of them has used the destination in this call, so the others can read their cursor rows without a new connection. */
  hasContacted = false;
  private readonly states = new Map<number, SiblingState>();

  constructor(private readonly partitionCount: number) {}

  note(partition: number, state: SiblingState): void {
    if (state !== 'left' || this.states.get(partition) !== 'caught-up') this.states.set(partition, state);
  }

  /** Whether what one partition awaits may still come from another: in this call, in a later one, or not at all. */
  get outlook(): 'soon' | 'later' | 'never' {
    const all = [...this.states.values()];
    if (all.length < this.partitionCount || all.includes('reading')) return 'soon';
    return all.includes('left') ? 'later' : 'never';
  }
}
