import { callOnce } from '../../src/relay/run-call.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { format as alibaba } from '../../src/sources/alibaba-avro/format.js';
import { format as tencent } from '../../src/sources/tencent-protobuf/format.js';
import { TableSelection } from '../../src/transform/table-selection.js';
import { Audit } from './audit.js';
import { Faults } from './faults.js';
import { judgeReport } from './halts.js';
import { Operator, orderOf } from './operator.js';
import { Process } from './process.js';
import { Scheduler } from './scheduler.js';
import { Source } from './source.js';
import { Store } from './store.js';
import { Vendor } from './vendor.js';

const STARTED_AT = 1_767_600_000_000;

function chooseSettings(dice) {
  const format = dice.pick([alibaba, tencent]);
  // Large enough to fill a sink's buffer, so that sinks part and rejoin, and a transaction is passed on as it comes.
  const isHeavy = dice.oneIn(200);
  const later = { at: 'time', time: STARTED_AT / 1000 + dice.below(10) };
  return {
    format,
    partitions: format === tencent ? dice.pick([1, 2, 2, 3]) : 1,
    division: {
      rows: dice.pick(['table', 'key']),
      boundaries: dice.pick(['first', 'all', 'rows', 'none']),
      heartbeats: format === tencent && dice.oneIn(4) ? 'first' : 'all',
    },
    heartbeat:
      format === tencent && dice.oneIn(2)
        ? { kind: 'checkpoint', omitsPosition: dice.oneIn(2) }
        : { kind: 'heartbeat' },
    hasGtids: !dice.oneIn(4),
    /** Once the faults have stopped, two calls share the partitions. */
    hasShares: dice.oneIn(6),
    shards: format === tencent && dice.oneIn(3) ? ['x', 'y'] : [''],
    fragmentBytes: isHeavy ? 50_000 : dice.pick([100, 200, 100_000]),
    noteLength: isHeavy ? 40_000 : 0,
    hasPartialUpdates: dice.oneIn(4),
    start: dice.oneIn(3) ? dice.pick([{ at: 'latest' }, later]) : { at: 'earliest' },
    limits: { seconds: dice.pick([0.3, 1, 2]), changes: dice.oneIn(8) ? 2 + dice.below(8) : undefined },
  };
}

/** How one call reads the topic for one sink. */
class View {
  constructor(process, name, order) {
    this.process = process;
    this.name = name;
    this.order = order;
  }

  /** How many partitions the broker has listed to the call. */
  get partitionCount() {
    return this.process.partitionCount;
  }

  get isMerged() {
    return this.order === 'source' && this.partitionCount > 1;
  }

  get isInOrder() {
    return this.order === 'source' || this.partitionCount === 1;
  }
}

/** Everything in one run. All of its choices come from one seed. */
export class World {
  startedAt = STARTED_AT;
  violation;
  halts = {};
  totals = { calls: 0, changes: 0, owed: 0 };
  calls = new Set();

  constructor(seed, onTrace) {
    this.dice = new SeededRandom(seed);
    this.scheduler = new Scheduler(STARTED_AT);
    this.trace = onTrace && ((text) => onTrace(`${((this.scheduler.now - STARTED_AT) / 1000).toFixed(3)} ${text}`));
    this.settings = chooseSettings(this.dice);
    this.slowness = this.dice.pick([3, 20, 60]);
    this.faults = new Faults(this);
    this.source = new Source(this);
    this.vendor = new Vendor(this, { format: this.settings.format.name, fragmentBytes: this.settings.fragmentBytes });
    this.store = new Store(this);
    this.audit = new Audit(this);
    this.operator = new Operator(this);
    this.trace?.(JSON.stringify({ ...this.settings, format: this.settings.format.name }));
  }

  fail(invariant, detail) {
    if (this.violation) return;
    this.violation = { invariant, detail };
    this.trace?.(`VIOLATION ${invariant}: ${detail}`);
    this.scheduler.stop();
  }

  get isCallRunning() {
    return [...this.calls].some(({ state }) => state === 'running');
  }

  /** Starts the real relay in a new process. If that crashes, the promise never settles. */
  async call(options) {
    const process = new Process(this, `call${++this.totals.calls}`);
    const began = { generation: this.vendor.generation, records: this.vendor.records, sinks: this.operator.sinks };
    this.trace?.(`${process.name} begins, ${process.clock.now() - this.scheduler.now} ms ahead`);
    this.calls.add(process);
    for (const sink of began.sinks) if (orderOf(sink) === 'partition') sink.destination.account.order.forget();
    const views = began.sinks.map((sink) => new View(process, sink.name, orderOf(sink)));
    const report = await callOnce(this.#relay(process, began, views), options);
    if (process.state === 'dead') return undefined;
    this.calls.delete(process);
    this.trace?.(`${process.name} reports ${JSON.stringify(report)}`);
    judgeReport(this, report, began);
    for (const [i, { destination }] of began.sinks.entries()) destination.reader?.judgeReport(views[i], report);
    return report;
  }

  #relay(process, { generation, sinks }, views) {
    const { format, start, limits } = this.settings;
    const log = (text) => {
      if (text.endsWith('changes may repeat.')) {
        this.vendor.repeatedAloneAt = this.scheduler.now;
        for (const { destination } of sinks) destination.account.order.forget();
      }
      this.trace?.(`${process.name} logs: ${text}`);
    };
    const onCommit = (partition, position) => {
      if (generation === this.vendor.generation) this.audit.onCommit(sinks, partition, position);
    };
    return {
      name: 'sim',
      file: 'relay.yaml',
      topic: 'topic',
      group: 'group',
      commits: true,
      start,
      limits,
      format,
      broker: this.vendor.connect(process, onCommit),
      store: this.store.connect(process),
      backfill: { source: this.source.connect(process), acceptsCascades: false },
      routes: sinks.map(({ name, destination, order }, i) => ({
        name,
        order,
        tables: selectionOf(destination.account.onlyTable),
        ...destination.connect(views[i]),
      })),
      clock: process.clock,
      random: () => this.dice.below(2 ** 32) / 2 ** 32,
      logger: { info: log, warn: log },
    };
  }
}

function selectionOf(table) {
  const patterns = table ? [{ text: `db.${table}`, database: /^db$/, table: new RegExp(`^${table}$`) }] : [];
  return new TableSelection(patterns, () => undefined);
}
