import { setTimeout as sleep } from 'node:timers/promises';
import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { spreadOf } from '../report/statistics.js';
import { CHECKPOINT_SECONDS, FORMAT } from '../rig/divided-topic.js';
import { emptyMirror, requireRows } from '../rig/mirror.js';
import { type Bench, type Findings, repeat } from './measure.js';

/** Enough that the set of ids changes. */
const CHANGES = 50;
const WATCH_EVERY_MS = 10;
const GIVE_UP_MS = 40_000;
/** For the call to connect, and for the changes that no checkpoint follows. */
const SPARE_SECONDS = 20;

/** How long idle partitions keep changes from a mirror, within one lingering call over 8 partitions by table. */
export async function hold({ rig, effort }: Bench): Promise<Findings> {
  const [postgres, topic] = [await rig.postgres(), await rig.dividedTopic({ partitions: 8, rows: 'table' })];
  const { stream } = topic;
  await Promise.all([rig.state.forget(), emptyMirror(postgres)]);

  /** Appends changes, and resolves to the time at which the mirror has them. */
  async function arrival(): Promise<number> {
    const giveUpAt = performance.now() + GIVE_UP_MS;
    await topic.appendNow(stream.takeEvents(CHANGES));
    const wanted = stream.source.rows.reduce((sum, { id }) => sum + Number(id), 0);
    while (Number((await postgres.sql('SELECT sum(id) FROM shop.orders'))[0][0]) !== wanted) {
      if (performance.now() > giveUpAt) throw new Error('The mirror has not got the changes.');
      await sleep(WATCH_EVERY_MS);
    }
    return performance.now();
  }

  async function checkpoint(): Promise<number> {
    const sentAt = performance.now();
    await topic.appendNow([[stream.checkpoint()]]);
    return sentAt;
  }

  async function measure() {
    // The first changes wait for the call to begin too.
    await arrival();
    const sentAt = performance.now();
    const withNone = (await arrival()) - sentAt;
    await checkpoint();
    const afterCheckpoint = await repeat(effort.runs, async () => {
      const [arrivedAt, checkpointAt] = await Promise.all([
        arrival(),
        sleep(CHECKPOINT_SECONDS * 1000).then(checkpoint),
      ]);
      return arrivedAt - checkpointAt;
    });
    return { withNone, afterCheckpoint };
  }

  const seconds = effort.runs * CHECKPOINT_SECONDS + SPARE_SECONDS;
  const call = callOf(topic, { state: rig.state.port, postgres: postgres.port }, seconds);
  const relay = await startRelay(rig.folder, FORMAT, { linger: true, sinks: { out: SINKS.postgres } });
  const [{ withNone, afterCheckpoint }] = await relay.during(() => Promise.all([measure(), relay.pass(call)]));
  await requireRows(postgres, topic.changes);
  return {
    figures: { 'Delay in ms behind idle partitions that get no checkpoints': spreadOf([withNone]) },
    targets: [
      {
        name: 'delay in ms behind idle partitions, after their next checkpoint',
        value: spreadOf(afterCheckpoint),
        bound: { atMost: 500 },
      },
    ],
  };
}
