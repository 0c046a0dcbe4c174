import { Account } from './account.js';

const leasesOf = (document) => [document?.lease, document?.topic?.lease];
const leaseOf = (document, sink) => leasesOf(document).find((lease) => lease?.sinks.includes(sink));

/** A call that takes a lease also brings the states of the sinks that no call is running up to date. */
function takesLease(before, after) {
  return leasesOf(after).some((lease, i) => lease && lease.owner !== leasesOf(before)[i]?.owner);
}

/** Watches the run as it goes: who holds each lease, and what each start, seek and new sink gives up. */
export class Audit {
  #world;
  /** By sink and partition, the process that has the lease. */
  #holders = new Map();
  #changeOfId = new Map();
  #idOfPlace = new Map();
  /** Stands for the sinks of the first call, until the relay has stored its start. */
  #origin;

  constructor(world) {
    this.#world = world;
    this.#origin = new Account(world, {});
  }

  /** A start or seek takes effect at some moment while it is pending, so this runs whenever the log changes. */
  reckon() {
    const { store, vendor, settings } = this.#world;
    for (const partition of vendor.partitions) {
      if (!store.peek('relay')) this.#origin.waiveBefore(partition, settings.start);
      this.#reckonMoves(partition, store.peek('partition', partition));
    }
  }

  onStored(process, partition, before, after) {
    const world = this.#world;
    for (const [name, state] of Object.entries(after.sinks)) {
      const key = `${name} ${partition}`;
      const [had, has] = [leaseOf(before, name), leaseOf(after, name)];
      const isTaking = has !== undefined && has.owner !== had?.owner;
      if (isTaking) {
        this.#holders.set(key, process);
        process.leases.set(key, has.until);
      } else if (had && has?.owner === had.owner && this.#holders.get(key) !== process) {
        if (JSON.stringify(before.sinks[name]) !== JSON.stringify(state))
          world.fail('two readers', `${process.name} saved ${name} in partition ${partition} without its lease`);
      } else if (before && this.#holders.get(key) !== process && !takesLease(before, after)) {
        if (JSON.stringify(before.sinks[name]) !== JSON.stringify(state))
          world.fail('two readers', `${process.name} saved ${name} in partition ${partition} without any lease`);
      }
      if (!has) this.#holders.delete(key);
    }
    for (const [name, { position }] of Object.entries(after.sinks)) {
      if (position && !before?.sinks[name]?.position) this.#join(name, partition, before);
    }
    this.#reckonMoves(partition, after);
  }

  /** A delivery to the sink of this name begins. */
  onWrite(process, name, { partition, changes }) {
    const world = this.#world;
    if (process.state !== 'running') return;
    for (const number of new Set([partition, ...changes.map(({ origin }) => origin.partition)])) {
      const key = `${name} ${number}`;
      if (!(process.clock.now() < process.leases.get(key)))
        world.fail('two readers', `${process.name} delivers from partition ${number} to ${name} after its lease`);
      if (this.#holders.get(key) !== process && !world.faults.hadWrongClock)
        world.fail('two readers', `${process.name} delivers from partition ${number} to ${name} without its lease`);
    }
  }

  onId(id, change, offset) {
    const world = this.#world;
    const other = this.#changeOfId.get(id) ?? change;
    if (other !== change) world.fail('id', `${other.label} and ${change.label} share the id ${id}`);
    this.#changeOfId.set(id, change);
    if (world.vendor.generation > 0) return;
    const place = `${change.label}@${offset}`;
    if ((this.#idOfPlace.get(place) ?? id) !== id) world.fail('id', `${place} has come under two ids`);
    this.#idOfPlace.set(place, id);
  }

  /** The change that has arrived under this id. */
  changeOf(id) {
    return this.#changeOfId.get(id);
  }

  /** Whoever resumes from the group's offset must miss nothing that one of the call's sinks still lacks. */
  onCommit(sinks, partition, { offset }) {
    const { vendor, settings } = this.#world;
    for (const feed of vendor.feedsOf(partition)) {
      for (const { name, destination } of sinks) {
        // A cursor that was put inside a run of fragments learns of its head only when it reads on.
        const mayBeInsideRun =
          feed.stream.shard !== '' || settings.start.at !== 'earliest' || destination.account.sought.has(partition);
        const ahead = feed.entries.filter(({ head, last }) => (mayBeInsideRun ? last : head) >= offset);
        const first = Math.min(feed.firstFrom(Number.POSITIVE_INFINITY, offset), ...ahead.map((entry) => entry.first));
        const owed = feed.stream.changes
          .slice(0, first)
          .find((change) => destination.account.isOwed(change) && !vendor.causes[partition].lost.includes(change));
        if (owed) this.#world.fail('commit', `offset ${offset} was committed before ${name} had ${owed.label}`);
      }
    }
  }

  #reckonMoves(partition, document) {
    if (!document) return;
    const { destinations } = this.#world.operator;
    const follow = (name, move) => {
      if (!move?.seek) return;
      const { account, marks } = destinations.get(name);
      marks?.noteSeek();
      account.sought.add(partition);
      account.order.forget();
      this.#world.vendor.causes[partition].wasSought ||= move.seek.at !== 'earliest';
      account.waiveBefore(partition, move.seek);
    };
    for (const { sink, move } of document.requests ?? []) follow(sink, move);
    for (const [name, { move, position }] of Object.entries(document.sinks)) {
      const destination = destinations.get(name);
      follow(name, move);
      const isPinned = position?.cursor?.proof !== undefined;
      if (position?.since) destination.account.waiveBefore(partition, { at: 'time', time: position.since, isPinned });
      // A new partition starts at its earliest offset, whatever retention has done before the relay first sees it.
      if (position?.start && destination.account.waiveBefore(partition, { at: 'earliest' }))
        destination.needsLoad = true;
      if (position?.cursor) this.#waiveUnknowable(destination, partition, position.cursor);
    }
  }

  /** A new cluster can begin after changes of which the old one had shown the cursor no trace. Nothing reveals those. */
  #waiveUnknowable(destination, partition, { marks, proof, emptyAt }) {
    const { vendor } = this.#world;
    if (vendor.generation === 0) return;
    for (const feed of vendor.feedsOf(partition)) {
      const { shard, changes } = feed.stream;
      const isUnseenShard = marks.length > 0 && !marks.some((mark) => mark.shard === shard);
      const looksTheSame = vendor.hasKeptId && !proof;
      for (const change of changes.slice(0, feed.firstFrom(0, vendor.range(partition).earliest))) {
        if (isUnseenShard || looksTheSame || change.time < emptyAt) destination.account.waiveUnasked(change);
      }
    }
  }

  /** A new sink is owed whatever the slowest of the others is. One that was only renamed keeps its account. */
  #join(name, partition, before) {
    const { operator, source } = this.#world;
    const { account } = operator.destinations.get(name);
    const others = Object.entries(before?.sinks ?? {})
      .filter(([, { position, retired }]) => position && !retired)
      .map(([other]) => operator.destinations.get(other).account);
    account.order.forget();
    // It may begin inside any transaction that the vendor has begun to write.
    if (others.length > 0) account.cutBefore(partition, Number.POSITIVE_INFINITY);
    if (others.includes(account)) return;
    for (const { headsBeforeStart, passedIn, cut } of others.length > 0 ? others : [this.#origin]) {
      for (const [change, generation] of passedIn) account.passedIn.set(change, generation);
      for (const [change, head] of headsBeforeStart) account.headsBeforeStart.set(change, head);
      for (const message of cut) account.cut.add(message);
    }
    const isPassed = (change) =>
      others.length > 0 ? !others.some((other) => other.isOwed(change)) : this.#origin.waived.has(change);
    for (const { changes } of source.streamsOf(partition)) {
      for (const change of changes.filter(isPassed)) account.waiveUnasked(change);
    }
  }
}
