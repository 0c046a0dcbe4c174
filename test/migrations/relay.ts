import { planOf } from '../../src/config/load.js';
import type { FormatName } from '../../src/core/change.js';
import { configError } from '../../src/core/errors.js';
import type { Plan } from '../../src/core/plan.js';
import { runOnce } from '../../src/runtime/call.js';
import type { Division } from '../../src/sandbox/division.js';
import type { SourceEvent } from '../../src/sandbox/events.js';
import { Producer } from '../../src/sandbox/producer.js';
import { type Sandbox, startSandbox } from '../../src/sandbox/server.js';
import { Subscription } from '../../src/sandbox/subscription.js';
import { MemoryStore } from '../../src/state/memory.js';
import { FOLLOWED, haltOf, type Outcome } from './outcome.js';
import type { Target } from './targets.js';

export interface Mirror {
  readonly format: FormatName;
  readonly target: Target;
  /** `followed` for as long as it runs. */
  outcome: Outcome;
}

/** This is how the Tencent subscription is divided. */
export interface Layout {
  /** The default is 1. */
  readonly partitions?: number;
  readonly division?: Division;
}

/** A sink that waits for another partition needs more than one call. One that needs more than these is stuck. */
const MOST_CALLS = 4;
const CALL_SECONDS = 20;
const logger = { info() {}, warn() {} };

/** One subscription, and the relay that reads it into mirrors. Only stored state lasts from one call to the next. */
export class RelayUnderTest {
  readonly mirrors: Mirror[];
  private readonly store = new MemoryStore();
  private readonly producer: Producer;
  private plan: Plan;
  private hasNews = false;

  private constructor(
    private readonly subscription: Subscription,
    private readonly sandbox: Sandbox,
    targets: readonly Target[],
    division: Division | undefined,
  ) {
    this.producer = new Producer(subscription, division);
    this.mirrors = targets.map((target) => ({ format: subscription.format, target, outcome: FOLLOWED }));
  }

  static async start(
    format: FormatName,
    { partitions = 1, division }: Layout,
    targets: readonly Target[],
  ): Promise<RelayUnderTest> {
    await Promise.all(targets.map((target) => target.reset()));
    // An Alibaba subscription always has one partition.
    const subscription = new Subscription({ format, partitions: format === 'alibaba-avro' ? 1 : partitions });
    const relay = new RelayUnderTest(subscription, await startSandbox(subscription), targets, division);
    await relay.configure({});
    return relay;
  }

  get running(): Mirror[] {
    return this.mirrors.filter(({ outcome }) => outcome.result === 'followed');
  }

  /** Gives each sink these settings, besides its type and URL. */
  async configure(settings: object): Promise<void> {
    const sinks = this.mirrors.map((mirror) => [
      sinkName(mirror),
      { type: sinkName(mirror), url: mirror.target.url, ...settings },
    ]);
    const value = {
      name: 'migrations',
      source: { format: this.subscription.format, brokers: this.sandbox.address, topic: 'changes', start: 'earliest' },
      state: { type: 'memory' },
      sinks: Object.fromEntries(sinks),
    };
    this.plan = await planOf({ value, error: (_, message, nextStep) => configError(message, nextStep) }, '.');
    this.hasNews = this.subscription.range(0).end > 0;
  }

  publish(events: readonly SourceEvent[]): void {
    if (events.length === 0 || this.running.length === 0) return;
    this.producer.write(events);
    this.hasNews = true;
  }

  /** Calls the relay until each mirror has caught up or halted. */
  async catchUp(): Promise<void> {
    let behind = this.hasNews ? this.running : [];
    this.hasNews = false;
    for (let calls = 0; behind.length > 0 && calls < MOST_CALLS; calls++) behind = await this.call();
    for (const mirror of behind) {
      mirror.outcome = { result: 'halted', kind: 'bug', code: 'TIMEOUT', message: 'It neither caught up nor halted.' };
    }
  }

  stop(): Promise<void> {
    return this.sandbox.close();
  }

  /** Answers with the mirrors that have more to do. */
  private async call(): Promise<Mirror[]> {
    const { running, store } = this;
    const sinks = this.plan.sinks.filter(({ name }) => running.some((mirror) => sinkName(mirror) === name));
    const plan = { ...this.plan, sinks, limits: { seconds: String(CALL_SECONDS) } };
    const report = await runOnce(plan, { store, logger, environment: {} });
    const all = report.partitions.flatMap((partition) => partition.sinks);
    const general = report.problems.find(({ message }) => !all.some(({ problem }) => problem?.message === message));
    return running.filter((mirror) => {
      const own = all.filter(({ sink }) => sink === sinkName(mirror));
      const problem = own.find((sink) => sink.problem)?.problem ?? general;
      if (problem) mirror.outcome = haltOf(problem);
      return !problem && (own.length === 0 || own.some(({ status }) => status !== 'caught-up' && status !== 'silent'));
    });
  }
}

function sinkName({ target }: Mirror): string {
  return target.connection.engine;
}

export function labelOf({ format, target }: Mirror): string {
  return `${format} into ${target.name}`;
}
