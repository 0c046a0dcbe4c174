import type { BatchItem, Sink } from '../../core/sink.js';

/** Accepts every change and keeps none. */
export function createSink(): Sink<BatchItem> {
  return {
    batchSize: 10_000,
    forgetsChanges: true,
    write: async ({ changes }) => ({ durable: changes.length }),
    async check() {},
    async close() {},
  };
}
