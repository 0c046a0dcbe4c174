import { onTestFinished } from 'vitest';
import { systemClock } from '../../src/core/clock.js';
import { requestMove } from '../../src/relay/operations/operator.js';
import { runOnce } from '../../src/runtime/call.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { MemoryStore } from '../../src/state/memory.js';
import { startReceiver } from './receiver.js';
import { Source, T0 } from './source.js';

/** A source behind the sandbox, and a relay from it to one webhook. `plan` can be changed between calls. */
export async function startRig(format, { start, limits = {}, ...sourceOptions } = {}) {
  const source = new Source(format, sourceOptions);
  const sandbox = await startSandbox(source.subscription, { password: 'sandbox-password' });
  onTestFinished(() => sandbox.close());
  const began = Date.now();
  const rig = {
    source,
    sandbox,
    store: new MemoryStore(),
    warnings: [],
    plan: {
      name: 'test',
      source: { format, brokers: [sandbox.address], topic: 'changes', group: 'dtsgroup', start },
      state: { type: 'memory' },
      limits,
      sinks: [],
    },

    async addSink(name, { answer, start, tables = [], rate, after, deadLetters, ...options } = {}) {
      const receiver = await startReceiver(answer);
      rig.plan.sinks.push({
        name,
        type: 'webhook',
        start,
        tables,
        rate,
        after,
        deadLetters,
        options: { url: receiver.url, ...options },
      });
      return receiver;
    },

    call(options = {}) {
      const logger = { info() {}, warn: (message) => rig.warnings.push(message) };
      return runOnce(rig.plan, { store: rig.store, logger, clock: rig.clockAhead(0), ...options });
    },

    /** Calls take place when the source began to write, or its log would look silent. */
    clockAhead: (ms) => ({ ...systemClock, now: () => T0 * 1000 + Date.now() - began + ms }),

    move(move, sinks = ['hook'], partition = 0) {
      return requestMove(
        { name: rig.plan.name, topic: rig.plan.source.topic, store: rig.store, clock: systemClock },
        partition,
        sinks,
        move,
      );
    },

    /** Points the plan at a new subscription of the same source, which holds `messages` of the old one's history. */
    async resubscribe(topic, messages, options = sourceOptions) {
      const next = new Source(format, options);
      next.replay(messages);
      const server = await startSandbox(next.subscription);
      onTestFinished(() => server.close());
      rig.plan.source = { ...rig.plan.source, topic, brokers: [server.address] };
      return next;
    },

    /** Calls until no sink has stopped at a bound. */
    async drain() {
      for (let calls = 1; ; calls++) {
        const report = await rig.call();
        if (!statuses(report).includes('bounded')) return { ...report, calls };
      }
    },
  };
  rig.hook = await rig.addSink('hook');
  return rig;
}

export function statuses(report) {
  return report.partitions.flatMap(({ sinks }) => sinks.map(({ status }) => status));
}

export function codes(report) {
  return report.problems.map(({ code }) => code);
}

export function isRising(texts) {
  return texts.every((text, i) => i === 0 || texts[i - 1] < text);
}
