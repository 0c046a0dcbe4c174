import type { Position } from '../position/position.js';
import type { Route } from '../relay.js';
import { givenTo } from './destinations.js';
import type { SinkState } from './documents.js';
import type { Lease } from './lease.js';

/** What is stored for one sink in one partition. A change to it is saved within a second, under the lease. */
export class SinkCheckpoint {
  /** The destination has taken a change in this call. */
  private hasDelivered = false;

  constructor(
    readonly lease: Lease,
    readonly route: Route,
    readonly partition: number,
  ) {}

  get state(): SinkState {
    return this.lease.stateOf(this.route.name);
  }

  get position(): Position {
    return this.state.position ?? { epoch: 0, start: this.route.start };
  }

  noteDelivery(): void {
    this.hasDelivered = true;
  }

  update(changes: SinkState): void {
    // `skip` gives up the change at a halt, so a stored halt must not outlive the cursor at which it arose.
    const hasMoved = changes.position !== undefined && !isSameCursor(changes.position, this.position);
    // A destination that has taken nothing, such as a mistyped one, can be left again without a halt.
    const ownsCursor = this.hasDelivered || this.state.destination === undefined;
    this.lease.update(this.route.name, {
      ...(hasMoved && { problem: undefined, haltedAt: undefined }),
      ...changes,
      ...(ownsCursor && givenTo(this.state, this.route.destination)),
    });
  }
}

function isSameCursor(a: Position, b: Position): boolean {
  return a.epoch === b.epoch && a.cursor?.offset === b.cursor?.offset && a.cursor?.index === b.cursor?.index;
}
