import { startFlink } from '../peers/flink/start.js';
import { startPlain } from '../peers/plain/start.js';
import { callOf, SINKS, startRelay } from '../relay/relay.js';
import { Checker } from '../rig/checker.js';
import type { Contender } from '../rig/contender.js';
import { Progress, type Rates, steadyRates } from '../rig/progress.js';
import type { Rig } from '../rig/rig.js';
import type { Topic } from '../rig/topic.js';
import { type Bench, repeat } from './measure.js';

export const [RELAY, FLINK, PLAIN] = ['dts-relay', 'Flink', 'plain consumer'];

export function startersOf({ rig, format, effort }: Bench): Record<string, () => Contender | Promise<Contender>> {
  return {
    [RELAY]: () => startRelay(rig.folder, format, { sinks: { out: SINKS.log } }),
    ...(effort.isFull && { [FLINK]: () => startFlink(rig.folder) }),
    [PLAIN]: () => startPlain(rig.folder),
  };
}

type Filled = Pick<Topic, 'request' | 'expectedFile' | 'changes'>;

/** One pass from the broker to JSON lines on a pipe, with every byte checked. */
export async function drainToLines(contender: Contender, state: Rig['state'], topic: Filled) {
  await state.forget();
  const checker = new Checker(topic.expectedFile);
  const progress = new Progress(topic.changes, contender.cpuSeconds);
  const pass = await contender.pass(callOf(topic, { state: state.port }), (bytes) => {
    const rest = checker.takeLines(bytes);
    progress.note(checker.count);
    return rest;
  });
  checker.requireAll();
  checker.close();
  return { ...pass, ...steadyRates(progress.samples), firstChangeAtSeconds: progress.samples[1].wallSeconds };
}

/** A new process's first pass. */
export async function coldPass(contender: Contender, rig: Rig, topic: Topic) {
  const { cpuSeconds, firstChangeAtSeconds } = await drainToLines(contender, rig.state, topic);
  return {
    perCpuSecond: topic.changes / cpuSeconds,
    firstChangeMs: (firstChangeAtSeconds - contender.startedAtSeconds) * 1000,
    peakMegabytes: contender.peakMegabytes(),
  };
}

/** Flink takes so long to warm up that the measures of a format share one cluster. */
export async function warmFlink(bench: Bench): Promise<Contender> {
  const { rig, format, effort } = bench;
  if (!bench.flink) {
    const topic = await rig.topic(format, effort.changes);
    bench.flink = startFlink(rig.folder);
    await repeat(effort.longWarmUps, () => drainToLines(bench.flink, rig.state, topic));
  }
  return bench.flink;
}

export async function stopFlink(bench: Bench): Promise<void> {
  await bench.flink?.stop();
  bench.flink = undefined;
}

export interface Entry {
  readonly contender: Contender;
  readonly topic: Topic;
  readonly warmUps: number;
}

/** Each entry's warmed-up passes, taken in turns so that a slow minute falls on all. */
export async function passesInTurns(
  { rig, effort }: Bench,
  entries: Record<string, Entry>,
): Promise<Record<string, Rates[]>> {
  const drain = ({ contender, topic }: Entry) => drainToLines(contender, rig.state, topic);
  for (const entry of Object.values(entries)) await repeat(entry.warmUps, () => drain(entry));
  const passes = Object.fromEntries(Object.keys(entries).map((name) => [name, [] as Rates[]]));
  for (let run = 0; run < effort.shortRuns; run++) {
    for (const [name, entry] of Object.entries(entries)) passes[name].push(await drain(entry));
  }
  return passes;
}
