import { createLambdaHandler, type LambdaHandler } from '../handlers/lambda.js';
import type { CustomSink } from '../sinks/custom/api.js';
import { sinkOf } from '../sinks/custom/sink.js';
import { type Delivered, PROGRAM, planFor, type SubscriptionOptions } from './options.js';

/** Creates an AWS Lambda handler whose sink is `write`, which follows the same rules as a custom sink's `write`. */
export function createHandler<Marks extends boolean = false>(
  options: SubscriptionOptions<Marks>,
  write: CustomSink<Delivered<Marks>>['write'],
): LambdaHandler {
  let handler: LambdaHandler | undefined;
  return async (event, context) => {
    handler ??= createLambdaHandler(await planFor(options), {
      logger: options.logger,
      sinkTypes: { [PROGRAM]: { createSink: (_, sinkContext) => sinkOf({ write }, sinkContext) } },
    });
    return handler(event, context);
  };
}
