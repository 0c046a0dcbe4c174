/** What must hold for a sink once the faults have stopped and its backlog has drained. */
export function judgeSink(world, sink) {
  const { name, destination } = sink;
  const { account } = destination;
  const changes = world.source.streams.flatMap((stream) => stream.changes).filter((change) => account.wants(change));
  const lost = changes.find((change) => account.isOwed(change));
  if (lost) world.fail('lost', `${name} never got ${lost.label}`);
  world.totals.changes += changes.length;
  world.totals.owed += changes.filter((change) => !account.isExcused(change)).length;
  account.order.judge();
  if (destination.isMirror) return judgeMirror(world, sink, changes);
  judgeSequences(world, sink, changes);
  judgeLoadedSequences(world, sink);
  destination.marks?.judge();
  judgeRewinds(world, sink);
  judgeLoad(world, sink);
}

function judgeMirror(world, { name, destination }, changes) {
  const { rows } = destination.data;
  const unwritten = world.vendor.causes.flatMap(({ lost }) => lost);
  const unknowable = new Set(
    changes
      .filter((change) => unwritten.includes(change) && destination.account.isExcused(change))
      .flatMap((change) => change.rows),
  );
  for (const row of new Set([...rows.keys(), ...world.source.rows.keys()])) {
    const [theirs, ours] = [rows.get(row), world.source.rows.get(row)].map((cells) => cells?.join());
    if (theirs !== ours && !unknowable.has(row))
      world.fail(
        'mirror differs',
        `${name} has ${theirs?.slice(0, 20)} for ${row}, and the source ${ours?.slice(0, 20)}`,
      );
  }
}

/** A sink that keeps the highest sequence of each row must end up with the row's last change in each partition. */
function judgeSequences(world, { name, destination: { account, sequences } }, changes) {
  for (const change of changes) {
    for (const row of change.rows) {
      const last = world.source.histories.get(row).findLast(({ stream }) => stream === change.stream);
      if (last !== change && !account.isExcused(last) && sequences.get(change) >= sequences.get(last))
        world.fail('sequence', `at ${name}, ${change.label} has a higher sequence than ${last.label}`);
    }
  }
}

/** Whatever changes a row after it was loaded outranks it, in any partition that the topic had then. */
function judgeLoadedSequences(world, { name, destination: { account, sequences, loaded } }) {
  for (const { row, version, sequence, partitionCount } of loaded) {
    const outranked = world.source.histories
      .get(row)
      ?.filter(({ number, stream }) => number > version && stream.partition < partitionCount)
      .find((change) => !account.isExcused(change) && sequences.get(change) <= sequence);
    if (outranked) world.fail('sequence', `at ${name}, the loaded row ${row} outranks ${outranked.label}`);
  }
}

/** A seek to the earliest offset is carried out, though a call was running or then crashed. */
function judgeRewinds(world, { name, destination, lastMoves = {} }) {
  for (const [partition, { move, at }] of Object.entries(lastMoves)) {
    if (move.seek?.at !== 'earliest') continue;
    const { account, arrivals } = destination;
    const missed = world.source
      .streamsOf(Number(partition))
      .flatMap(({ changes }) => changes)
      .find((change) => account.wants(change) && !account.isExcused(change) && arrivals.get(change) < at);
    if (missed) world.fail('seek ignored', `${name} did not get ${missed.label} again`);
  }
}

/** Each row that has stood still since a backfill was asked for has been loaded. */
function judgeLoad(world, { name, destination, load }) {
  for (const [row, cells] of load?.rows ?? []) {
    const isDue = world.source.rows.get(row) === cells && destination.account.wants({ table: row[0] });
    if (isDue && !(destination.arrivals.get(row) >= load.at)) world.fail('lost', `${row} was not loaded into ${name}`);
  }
}

/** The vendor's console shows the end of the log, and for Alibaba the time that its clients resume from. */
export function uncommittedPartition({ vendor, store, operator }) {
  return vendor.partitions.find((partition) => {
    // A sink has no offset until a message shows that the log has reached its start time.
    const { sinks } = store.peek('partition', partition);
    if (!vendor.hasHeartbeats(partition) && operator.sinks.some(({ name }) => sinks[name].position.since)) return false;
    const { offset, metadata } = vendor.subscription.committed('group', partition) ?? {};
    const text =
      vendor.format === 'alibaba-avro' ? String(vendor.feedsOf(partition)[0].entries.at(-1).time) : 'dts-relay';
    return offset !== vendor.range(partition).end || metadata !== text;
  });
}

export function judgeCommits(world) {
  const partition = uncommittedPartition(world);
  if (partition === undefined) return;
  const { offset, metadata } = world.vendor.subscription.committed('group', partition) ?? {};
  world.fail('commit', `partition ${partition} is committed at ${offset} with "${metadata}"`);
}
