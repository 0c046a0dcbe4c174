import { Subscription } from '../../src/sandbox/subscription.js';
import { Feed } from './feed.js';
import { Lateness } from './lateness.js';
import { fault } from './process.js';

/** The subscription: its producers, its retention, and the clusters that take turns behind its address. */
export class Vendor {
  /** Counts the cluster switches. */
  generation = 0;
  records = 0;
  restarts = 0;
  /** When a call last said that it repeats one partition's changes after a failover. */
  repeatedAloneAt = Number.NEGATIVE_INFINITY;
  feeds = [];
  /** For each partition, what has been done to it that can justify a halt or a repeat. */
  causes = [];
  /** The cluster has the id of the one before. */
  keepsId = false;
  #world;
  #laggingSteps = 0;
  #highestOffset = 0;
  #mayExpire = true;
  #positionShift = 0;

  constructor(world, { format, fragmentBytes }) {
    this.#world = world;
    this.lateness = new Lateness(world);
    this.format = format;
    this.fragmentBytes = fragmentBytes;
    this.subscription = new Subscription({ format, partitions: 0, cluster: 'cluster0' });
  }

  get partitions() {
    return this.subscription.partitions();
  }

  range(partition) {
    return this.subscription.range(partition);
  }

  hasHeartbeats(partition) {
    return partition === 0 || this.#world.settings.division.heartbeats === 'all';
  }

  feedsOf(partition) {
    return this.feeds.filter(({ stream }) => stream.partition === partition);
  }

  /** Whether retention has taken the BEGIN of this message, and left a row that comes after it. */
  hasLostMarkBeforeRows({ stream, unit, events }) {
    if (events[0].kind !== 'begin') return false;
    const { earliest } = this.range(stream.partition);
    const own = this.feeds
      .find((feed) => feed.stream === stream)
      .entries.filter(({ message }) => message.unit === unit);
    return this.generation > 0 && own[0]?.head < earliest && own.at(-1).head >= earliest;
  }

  addPartition() {
    const { source } = this.#world;
    const partition = this.causes.length;
    this.causes.push({ expiredBelow: 0, garbage: new Set(), lost: [] });
    this.subscription.addPartition();
    source.addPartition(partition);
    for (const stream of source.streamsOf(partition))
      this.feeds.push(new Feed(this.#world, this, stream, { positionShift: this.#positionShift }));
  }

  append(partition, record) {
    const offset = this.range(partition).end;
    this.subscription.append(partition, [{ ...record, timestamp: this.#world.scheduler.now }]);
    this.#highestOffset = Math.max(this.#highestOffset, offset);
    this.records++;
    return offset;
  }

  /** Writes what the source has logged, with the streams interleaved. It may stop short, even inside a message. */
  publish() {
    const { dice, faults, scheduler } = this.#world;
    if (this.causes.length > 1 && faults.strikes('partition is written with a delay')) this.hold(dice.below(3500));
    else if (this.causes.length > 1 && faults.strikes('partition is written late')) this.hold(dice.below(45_000));
    const isLagging = this.#laggingSteps-- > 0;
    const records = isLagging ? dice.below(10) : dice.oneIn(4) ? dice.below(5) : Number.POSITIVE_INFINITY;
    const isCutShort = !isLagging && Number.isFinite(records);
    const most = this.records + records;
    this.#send((feed) => feed.hasWork && feed.heldUntil <= scheduler.now && this.records < most);
    if (isCutShort && !dice.oneIn(3)) this.#publishAfter(dice.below(3000));
  }

  /** A shard has one producer, which begins again in all partitions at once, before anything that it has not written. */
  restartProducer(binlog, unitsBack) {
    const feeds = this.feeds.filter(({ stream }) => stream.binlog === binlog);
    const unwritten = Math.min(...feeds.map(({ unit }) => unit));
    const unit = Math.max(unwritten - unitsBack, Math.min(unwritten, binlog.server.firstUnit));
    this.#world.trace?.(`the producer ${binlog.shard} begins again at unit ${unit}`);
    this.restarts++;
    for (const feed of feeds) feed.restart(unit);
    this.lateness.noteRestart(binlog);
  }

  publishAll() {
    this.#send((feed) => feed.hasWork);
  }

  /** A run of fragments does not stay open for minutes. */
  finishMessages() {
    this.#send((feed) => feed.isInsideMessage);
  }

  expire() {
    const { dice, faults, audit, trace } = this.#world;
    if (!this.#mayExpire || !faults.strikes('retention')) return;
    const partition = dice.pick(this.partitions);
    const { earliest, end } = this.range(partition);
    const offset = earliest + dice.below(1 + Math.ceil((end - earliest) / dice.pick([1, 3])));
    trace?.(`partition ${partition} expires below ${offset}`);
    this.subscription.expire(partition, offset);
    this.causes[partition].expiredBelow = Math.max(this.causes[partition].expiredBelow, offset);
    audit.reckon();
  }

  switchCluster() {
    const { dice, faults, source, audit, trace, scheduler, startedAt } = this.#world;
    this.lateness.noteNewCluster();
    this.generation++;
    this.keepsId = faults.strikes('new cluster keeps the id');
    // Under one id, a log that begins exactly at a cursor is the old log after retention, as far as anyone can tell.
    const farOffset = this.#highestOffset + 2 + dice.below(100);
    const firstOffset = dice.pick([0, farOffset, this.keepsId ? 0 : dice.below(20)]);
    this.#mayExpire = !this.keepsId || firstOffset > 0;
    const cluster = this.keepsId ? undefined : `cluster${this.generation}`;
    this.subscription.failover({ cluster, firstOffset, rewrite: () => [] });

    const beginsAt = faults.strikes('new cluster begins late') ? startedAt + dice.below(scheduler.now - startedAt) : 0;
    const positionShift = faults.strikes('new cluster has other binlog positions') ? this.generation * 10_000 : 0;
    this.hasMovedPositions ||= positionShift > 0;
    this.#positionShift = positionShift;
    this.hasKeptId ||= this.keepsId;
    this.feeds = source.streams.map((stream) => {
      const from = stream.messages.filter(({ loggedAt }) => loggedAt < beginsAt).length;
      return new Feed(this.#world, this, stream, { from, positionShift });
    });
    trace?.(`${this.subscription.cluster} takes over, from offset ${firstOffset}`);
    this.#laggingSteps = faults.strikes('new cluster lags') ? 1 + dice.below(8) : 0;
    audit.reckon();
    this.publish();
  }

  /** The `Broker` that one process sees. */
  connect(process, onCommit) {
    const { subscription } = this;
    const { dice, trace } = this.#world;
    const ask = (signal, effect) => {
      const fate = process.strikes('broker fails') ? { refusal: fault('BROKER_UNAVAILABLE') } : undefined;
      return process.request('BROKER_UNAVAILABLE', signal, effect, fate);
    };
    const open = (partition, signal) => {
      const { generation } = this;
      const askLeader = (effect) =>
        ask(signal, () => {
          if (generation !== this.generation) throw fault('BROKER_UNAVAILABLE');
          return effect();
        });
      const fetch = (offset, maxBytes) => {
        const { earliest, end } = this.range(partition);
        if (offset < earliest || offset > end) throw fault('BROKER_UNAVAILABLE');
        const records = subscription.records(partition, offset, maxBytes).slice(0, dice.pick([2, 7, 1000, 1000, 1000]));
        if (trace) process.trace(`fetches ${records.length} from ${partition}@${offset}`);
        const next = offset + records.length;
        return { end, next, batches: (records.length > 0 ? [{ records, next }] : []).values() };
      };
      return {
        partition,
        cluster: subscription.cluster,
        range: () => askLeader(() => this.range(partition)),
        offsetForTime: (time) => askLeader(() => subscription.offsetForTime(partition, time)),
        fetch: (offset, maxBytes) => askLeader(() => fetch(offset, maxBytes)),
        close() {},
      };
    };
    return {
      partitions: (signal) =>
        ask(signal, () => {
          process.partitionCount = this.causes.length;
          return this.partitions;
        }),
      open: (partition, signal) => ask(signal, () => open(partition, signal)),
      committed: (group, partition, signal) => ask(signal, () => subscription.committed(group, partition)),
      commit: (group, partition, position, signal) =>
        ask(signal, () => {
          onCommit(partition, position);
          subscription.commit(group, partition, position);
        }),
    };
  }

  /** Writes nothing to one partition for a while. */
  hold(ms) {
    const { dice, scheduler } = this.#world;
    for (const feed of this.feedsOf(dice.pick(this.partitions))) feed.heldUntil = scheduler.now + ms;
    this.#publishAfter(ms);
  }

  #publishAfter(ms) {
    const { scheduler } = this.#world;
    scheduler.after(ms, () => {
      if (this.#laggingSteps <= 0) this.#send((feed) => feed.hasWork && feed.heldUntil <= scheduler.now);
    });
  }

  #send(wants) {
    const { dice, audit } = this.#world;
    // A restart gives work to feeds that had none, so all of them are asked again after each record.
    for (let feeds = this.feeds.filter(wants); feeds.length > 0; feeds = this.feeds.filter(wants)) {
      dice.pick(feeds).sendRecord();
    }
    this.lateness.noteRepeats();
    audit.reckon();
  }
}
