import { orderOf } from './operator.js';
import { judgeCommits, judgeSink, uncommittedPartition } from './verdict.js';
import { World } from './world.js';

/** Calls in a row that may get nowhere while a backlog is left. */
const IDLE_CALLS = 10;
const MAX_CALLS = 300;

/** One run: work and faults, then calm, then the verdict. The same seed gives the same run. */
export async function simulate(seed, onTrace) {
  const world = new World(seed, onTrace);
  const crash = (error) => world.fail('crash', `The simulation threw ${error.stack}`);
  let hasEnded = false;
  direct(world).then(() => {
    hasEnded = true;
  }, crash);
  await world.scheduler.run().catch(crash);
  if (!hasEnded && !world.violation) world.fail('stuck', 'a call never ended');
  const { violation, halts, totals, faults } = world;
  return { violation, halts, totals, faults: faults.counts };
}

async function direct(world) {
  const { dice, faults, operator } = world;
  begin(world);
  for (let steps = 3 + dice.below(dice.pick([6, 12, 24])); steps > 0; steps--) await step(world);

  const down = operator.sinks.length > 1 && faults.strikes('sink stays down') ? dice.pick(operator.sinks) : undefined;
  faults.stop();
  world.vendor.publishAll();
  await world.scheduler.idle();
  // An idle mirror's cursor row is looked at every ten minutes.
  if (faults.counts['mirror restored from a backup']) await world.scheduler.sleep(620_000);
  if (down) {
    down.destination.isDown = true;
    const others = operator.sinks.filter((sink) => sink !== down);
    await drain(world, others);
    down.destination.isDown = false;
  }
  await drain(world, operator.sinks);
  // Most loads end only now, and their sequences must be compared with those of later changes.
  if (operator.sinks.some(({ destination }) => destination.loaded?.length > 0)) {
    world.source.transact();
    await drain(world, operator.sinks);
  }
  for (const sink of operator.sinks) judgeSink(world, sink);
  // The merge can still hold a COMMIT or a heartbeat of a sink that has every change.
  const isMerged = world.vendor.partitions.length > 1 && operator.sinks.some((sink) => orderOf(sink) === 'source');
  for (let calls = 0; isMerged && calls < IDLE_CALLS && uncommittedPartition(world) !== undefined; calls++) {
    await world.scheduler.sleep(40_000);
    await world.call({});
  }
  judgeCommits(world);
}

function begin({ dice, source, vendor, operator, settings }) {
  for (let count = settings.partitions; count > 0; count--) vendor.addPartition();
  const oldRows = dice.oneIn(6) ? 1 + dice.below(5) : 0;
  for (let count = oldRows; count > 0; count--) source.addOldRow();
  const needsRows = oldRows > 0 || settings.start.at !== 'earliest';
  for (let count = dice.pick([1, 2, 2]); count > 0; count--) operator.addSink({ needsRows });
}

async function step(world) {
  const { dice, faults, source, vendor, operator, scheduler } = world;
  if (faults.strikes('server switch')) await switchServer(world);
  if (vendor.partitions.length > 1 && faults.strikes('partition stands still over two calls')) await writeLate(world);
  if (dice.oneIn(3)) source.heartbeat();
  for (let count = dice.below(3); count > 0; count--) {
    const change = dice.pick(source.transact());
    const { destination } = dice.pick(operator.sinks);
    const canRefuse = !destination.holds && destination.account.wants(change);
    if (canRefuse && faults.strikes('change that a sink refuses')) destination.refused.add(change);
  }
  vendor.publish();
  vendor.expire();
  const mayGrow = vendor.format === 'tencent-protobuf' && vendor.partitions.length < 3;
  if (mayGrow && faults.strikes('new partition')) vendor.addPartition();
  if (faults.strikes('cluster switch')) {
    if (world.isCallRunning) faults.count('switch during a call');
    vendor.switchCluster();
  }
  operator.meddle(world.isCallRunning);
  if (dice.oneIn(2)) operator.resolveHalts();
  if (dice.oneIn(2) && (!world.isCallRunning || faults.strikes('overlapping calls'))) {
    const options = { linger: dice.oneIn(8), waitsForLease: dice.oneIn(4) };
    const share = dice.below(2);
    if (vendor.partitions.length > 1 && dice.oneIn(6)) options.chooses = (partition) => partition % 2 === share;
    if (vendor.partitions.length > 1 && faults.strikes('calls with shares side by side')) void callInShares(world);
    else void world.call(options);
  }
  const pause = dice.below(dice.pick([100, 100, 400, 400, 400, 1500, 1500, 7000, 7000, 150_000]));
  if (pause > 7000) vendor.finishMessages();
  await scheduler.sleep(pause);
  if (pause > 7000) source.heartbeat();
}

/** The vendor writes all that it has read of the old server, and some seconds pass before the new one takes over. */
async function switchServer({ dice, source, vendor, scheduler }) {
  vendor.publishAll();
  await scheduler.sleep(dice.pick([2000, 30_000]));
  dice.pick(source.binlogs).switchServer();
}

/** The first call sees changes that must wait for the partition, and by the second it has waited long enough. */
async function writeLate(world) {
  const { source, vendor, scheduler } = world;
  vendor.hold(40_000);
  source.transact();
  source.transact();
  vendor.publish();
  for (const pause of [33_000, 5000]) {
    void world.call({});
    await scheduler.sleep(pause);
  }
}

function callInShares(world) {
  return Promise.all([0, 1].map((share) => world.call({ chooses: (partition) => partition % 2 === share })));
}

/** Calls, with an operator at hand, until these sinks have caught up. */
async function drain(world, sinks) {
  const { source, vendor, operator, scheduler } = world;
  let behind = sinks;
  for (let calls = 0, idleCalls = 0; calls < MAX_CALLS && idleCalls < IDLE_CALLS; calls++) {
    await scheduler.sleep(20_000);
    source.heartbeat();
    vendor.publishAll();
    const before = progressOf(world, behind);
    const reports = world.settings.hasShares ? await callInShares(world) : [await world.call({})];
    const report = {
      partitions: reports.flatMap((any) => any.partitions),
      problems: reports.flatMap((any) => any.problems),
    };
    const wereBehind = behind;
    behind = sinks.filter((sink) => !hasDrained(world, sink, report));
    if (behind.length === 0) return;
    operator.resolveHalts({ isCalm: true });
    // Looking up a time can take more slow round trips than fit in so short a call, which then blames the broker.
    if (report.problems.some(({ code }) => code === 'BROKER_UNAVAILABLE')) world.slowness = 3;
    // The first call has refused the start, and says to choose another.
    if (report.partitions.length === 0) world.settings.start = { at: 'earliest' };
    for (const sink of sinks) if (sink.destination.isMirror && sink.destination.needsLoad) operator.backfill(sink);
    await scheduler.idle();
    idleCalls = progressOf(world, wereBehind) === before ? idleCalls + 1 : 0;
    // A transaction whose end never comes is over after ten minutes of heartbeats.
    const awaitsEnd = ({ sinks }) => sinks.some(({ waiting }) => waiting?.includes('waits for the last one to end'));
    if (idleCalls === 3 && report.partitions.some(awaitsEnd)) await scheduler.sleep(600_000);
  }
  world.fail('stuck', 'the backlog does not drain');
}

/** Where these sinks stand, in the stream, in a search of a new log and in a backfill. */
function progressOf({ store, vendor }, sinks) {
  const placesOf = ({ name }) => [
    store.peek('backfill')?.jobs[name]?.tasks,
    vendor.partitions.map((partition) => {
      const { epoch, cursor, search } = store.peek('partition', partition)?.sinks[name]?.position ?? {};
      return [epoch, cursor?.offset, cursor?.index, cursor?.ahead, cursor?.skips?.length, search?.at.offset];
    }),
  ];
  return JSON.stringify(sinks.map(placesOf));
}

/** A partition without heartbeats falls silent, and may never show a message from the start time on. */
function isAtEnd({ status, waiting = '', behind }, hasHeartbeats) {
  if (status === 'caught-up') return true;
  return !hasHeartbeats && (status === 'silent' || (waiting.startsWith('No message from') && behind === 0));
}

function hasDrained({ store, vendor }, { name, destination }, { partitions }) {
  const isCaughtUp = (number) => {
    const reports = partitions.filter(({ partition }) => partition === number).flatMap(({ sinks }) => sinks);
    return reports.some((report) => report.sink === name && isAtEnd(report, vendor.hasHeartbeats(number)));
  };
  const isLoading =
    store.peek('backfill')?.jobs[name]?.tasks.length > 0 || (destination.isMirror && destination.needsLoad);
  return vendor.partitions.every(isCaughtUp) && !isLoading;
}
