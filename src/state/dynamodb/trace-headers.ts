/** Lambda's runtime keeps the trace of the present invocation here. */
interface InvokeStore {
  getXRayTraceId?(): string | undefined;
  getTraceparent?(): string | undefined;
  getTracestate?(): string | undefined;
  getBaggage?(): string | undefined;
}

/** Returns the headers with which the AWS SDK passes an invocation's trace on. They are not signed. */
export function traceHeaders({
  AWS_LAMBDA_FUNCTION_NAME,
  _X_AMZN_TRACE_ID,
}: NodeJS.ProcessEnv): Record<string, string> {
  const store = (globalThis as { awslambda?: { InvokeStore?: InvokeStore } }).awslambda?.InvokeStore;
  const traceparent = store?.getTraceparent?.();
  const headers = {
    'x-amzn-trace-id': AWS_LAMBDA_FUNCTION_NAME && (store?.getXRayTraceId?.() ?? _X_AMZN_TRACE_ID),
    ...(traceparent && { traceparent, tracestate: store?.getTracestate?.(), baggage: store?.getBaggage?.() }),
  };
  return Object.fromEntries(Object.entries(headers).filter((header): header is [string, string] => Boolean(header[1])));
}
