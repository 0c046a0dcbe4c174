// Recognises a write that took too long. The relay answers such a write with a smaller batch.

const TIMEOUT_NAMES = new Set(['AbortError', 'TimeoutError']);
/** These come from Node's sockets, and from its `fetch`. */
const TIMEOUT_CODES = new Set(['ETIMEDOUT', 'ESOCKETTIMEDOUT', 'UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT']);

/** 408 is Request Timeout, 504 is Gateway Timeout, and 524 is Cloudflare's form of 504. */
export function isTimeoutStatus(status: number): boolean {
  return status === 408 || status === 504 || status === 524;
}

export function isTimeoutError(error: unknown): boolean {
  return [error, (error as Error | undefined)?.cause].some((inner) => {
    const { name = '', code = '' } = (inner ?? {}) as Partial<NodeJS.ErrnoException>;
    return TIMEOUT_NAMES.has(name) || TIMEOUT_CODES.has(code);
  });
}
