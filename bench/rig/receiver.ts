import { once } from 'node:events';
import { createServer } from 'node:http';
import { Checker } from './checker.js';

type BatchChecker = Pick<Checker, 'count' | 'takeBatch' | 'close'>;

/** A webhook that checks each batch against the expected changes, and answers at once. */
export async function startReceiver(
  expectedFile: string,
  onChanges: (count: number) => void = () => {},
  checker: BatchChecker = new Checker(expectedFile),
) {
  let fault: unknown;
  const server = createServer((request, response) => {
    const parts: Buffer[] = [];
    request.on('data', (part) => parts.push(part));
    request.on('end', () => {
      response.end();
      const body = Buffer.concat(parts);
      receiver.bytes += body.length;
      try {
        checker.takeBatch(body);
        onChanges(checker.count);
      } catch (error) {
        fault ??= error;
      }
    });
  });
  server.on('connection', () => receiver.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const receiver = {
    port: server.address().port as number,
    bytes: 0,
    connections: 0,
    /** Throws unless exactly so many changes came, each as expected. */
    finish(changes: number): void {
      server.close();
      server.closeAllConnections();
      checker.close();
      if (fault) throw fault;
      if (checker.count !== changes) throw new Error(`The webhook got ${checker.count} changes, not ${changes}.`);
    },
  };
  return receiver;
}
