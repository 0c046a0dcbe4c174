import type { Logger } from '../core/log.js';

/** Writes one JSON object per line to standard error, because `log` sinks use standard output. */
export function logLine(level: 'INFO' | 'WARN' | 'ERROR', message: string, fields: object): void {
  process.stderr.write(`${JSON.stringify({ level, message, ...fields })}\n`);
}

export function jsonLogger(requestId: string | undefined): Logger {
  return {
    info: (message) => logLine('INFO', message, { requestId }),
    warn: (message) => logLine('WARN', message, { requestId }),
  };
}
