import { withTimeout } from '../../core/clock.js';
import { configError, RelayError, reasonOf } from '../../core/errors.js';
import type { BatchItem, Sink, WriteResult } from '../../core/sink.js';
import { COUNT, parseNumber } from '../../core/values.js';
import { nativeText } from '../../outputs/native.js';
import type { SinkContext } from '../context.js';
import { isTimeoutError } from '../timeouts.js';
import type { CustomSink, CustomWriteResult } from './api.js';
import { loadModule } from './load.js';
import type { CustomOptions } from './options.js';

const CLOSE_MS = 1000;
/** Hiding shorter values would only garble the words around them. */
const SHORTEST_HIDDEN = 4;

export async function createSink(options: CustomOptions, context: SinkContext): Promise<Sink<BatchItem>> {
  return sinkOf(await createCustom(options, context), context);
}

/** Wraps the user's code so that it keeps the contract of a sink. */
export function sinkOf<Item>(custom: CustomSink<Item>, { key, clock, logger }: SinkContext): Sink<BatchItem> {
  return {
    batchSize: parseNumber(String(custom.batchSize ?? 500), `The batchSize of ${key}.module`, COUNT),
    async write({ changes, epoch, partition }, signal) {
      // The changes are parsed again for each attempt, so the module may modify them.
      const parsed = changes.map((change) => JSON.parse(nativeText(change, epoch)));
      const result = await guarded(key, 'write', signal, () => custom.write(parsed, { partition, signal }));
      return result === undefined ? { durable: changes.length } : resultOf(result, changes.length, key);
    },
    async check(signal) {
      await guarded(key, 'check', signal, () => custom.check?.(signal));
    },
    async close() {
      await withTimeout(clock, CLOSE_MS, (signal) => guarded(key, 'close', signal, () => custom.close?.())).catch(
        (error) => logger.warn(error.message),
      );
    },
  };
}

async function createCustom({ module, options = {} }: CustomOptions, context: SinkContext): Promise<CustomSink> {
  const { key, relay, name, logger } = context;
  let custom: Partial<CustomSink> | undefined;
  try {
    let create = await loadModule(module);
    // CommonJS that was compiled from an ES module has `default` nested twice.
    for (let depth = 0; depth < 2; depth++) create = (create as { default?: unknown } | undefined)?.default ?? create;
    if (typeof create === 'function') custom = await create(options, { relay, name, logger });
  } catch (error) {
    throw configError(
      `${key}.module could not be started: ${withoutValues(reasonOf(error), options)}.`,
      'Check its path, code and options.',
    );
  }
  if (typeof custom?.write === 'function') return custom as CustomSink;
  throw configError(
    `${key}.module does not make a sink.`,
    'Its default export must be a function that returns an object with a write method.',
  );
}

/** A client that cannot connect tends to quote its settings, and any of them may be a secret. */
function withoutValues(reason: string, options: unknown): string {
  if (typeof options !== 'string') return Object.values(options ?? {}).reduce<string>(withoutValues, reason);
  return options.length < SHORTEST_HIDDEN ? reason : reason.replaceAll(options, '…');
}

/** Rejects when the signal aborts, even if the module ignores it. */
function guarded(key: string, method: string, signal: AbortSignal, work: () => unknown): Promise<unknown> {
  let giveUp = (): void => {};
  return new Promise((resolve, reject) => {
    const fail = (what: string, isTimeout: boolean, cause?: unknown): void => {
      const message = `The ${method} of ${key}.module ${what}.`;
      const nextStep = "Check the module and its destination. An error's own text is not shown, as it can hold rows.";
      reject(new RelayError('SINK_UNAVAILABLE', { message, nextStep, cause, isTimeout: isTimeout || undefined }));
    };
    giveUp = () => fail('did not finish in time', true);
    if (signal.aborted) return giveUp();
    signal.addEventListener('abort', giveUp);
    (async () => work())().then(resolve, (error) => fail(`threw ${kindOf(error)}`, isTimeoutError(error), error));
  }).finally(() => signal.removeEventListener('abort', giveUp));
}

function kindOf(error: unknown): string {
  if (!(error instanceof Error)) return 'something that is not an Error';
  const code = (error as NodeJS.ErrnoException).code ?? (error.cause as NodeJS.ErrnoException | undefined)?.code;
  return /^\w{1,40}$/.test(String(code ?? '')) ? `${error.name} (${code})` : error.name;
}

/** An unclear result counts as a failure: an accidental `false` or a failed response must not move the cursor. */
function resultOf(result: unknown, count: number, key: string): WriteResult {
  const { durable = -1, refused } = (result ?? {}) as Partial<CustomWriteResult>;
  const isRefusal = typeof refused === 'string';
  const isInRange = Number.isInteger(durable) && durable >= 0 && durable <= count - (isRefusal ? 1 : 0);
  if (!isInRange || (refused !== undefined && !isRefusal)) {
    throw new RelayError('SINK_DENIED', {
      message: `The write of ${key}.module returned something that is not a result for ${count} changes.`,
      nextStep: 'Return nothing, { durable: count }, or { durable: count, refused: "reason" }.',
    });
  }
  if (isRefusal) {
    const message = `${key}.module refused a change: ${refused.replace(/\s+/g, ' ').replace(/\.$/, '').slice(0, 500)}.`;
    const error = new RelayError('SINK_REFUSED', { message, nextStep: 'Make the module accept this change.' });
    return { durable, error, isNextRefused: true };
  }
  if (durable > 0) return { durable };
  throw new RelayError('SINK_UNAVAILABLE', {
    message: `The write of ${key}.module took no change.`,
    nextStep: 'Delivery resumes here once it takes one.',
  });
}
