import middy from '@middy/core';
import type { Problem } from '../core/errors.js';
import type { Plan } from '../core/plan.js';
import type { Report, Surroundings } from '../runtime/call.js';
import { CallFailed, invoke, type Outcome } from './invoke.js';
import { metricsLine } from './metrics.js';

export interface LambdaContext {
  readonly awsRequestId?: string;
  readonly memoryLimitInMB?: string;
  getRemainingTimeInMillis(): number;
}

/** An event that asks for the doctor gets its checks in place of a report. */
export type LambdaHandler = (event: unknown, context: LambdaContext) => Promise<Report>;

export function createLambdaHandler(plan: Plan, surroundings: Surroundings = {}): LambdaHandler {
  // Metrics go straight to standard output. Lambda's JSON log format would wrap a console.log, which would hide them.
  const measure = (problems: readonly Problem[], report: Report | undefined): void => {
    if (!surroundings.logger)
      process.stdout.write(metricsLine(report?.relay ?? plan.name, problems, report, Date.now()));
  };
  // Middy's early timeout is off: it would answer while a save may still be running, and we keep our own deadline.
  const handler = middy<unknown, Outcome>({ timeoutEarlyInMillis: 0 })
    .after(({ response }) => {
      if (response && 'partitions' in response) measure([], response);
    })
    .onError(({ error }) => {
      if (error instanceof CallFailed) measure(error.problems, error.report);
    })
    .handler((event, context) =>
      invoke(plan, surroundings, {
        event,
        remainingMs: context.getRemainingTimeInMillis(),
        requestId: context.awsRequestId,
        memoryMib: Number(context.memoryLimitInMB) || undefined,
      }),
    );
  return handler as unknown as LambdaHandler;
}
