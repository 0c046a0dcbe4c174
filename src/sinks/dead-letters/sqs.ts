import { randomUUID } from 'node:crypto';
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  type Message,
  ReceiveMessageCommand,
  SendMessageCommand,
} from '@aws-sdk/client-sqs';
import { inParallel } from '../aws/connection.js';
import { tooLarge } from '../aws/faults.js';
import { digest } from '../aws/text.js';
import type { SinkContext } from '../context.js';
import type { QueueOptions } from '../sqs/options.js';
import { attribute, escapeJson, MAX_MESSAGE_BYTES, openQueue, throwIfTooLarge } from '../sqs/queue.js';
import type { DeadLetters } from './store.js';

const HIDDEN_SECONDS = 900;

/** Stores each letter as one message. Sinks can share a queue, because each reads back only its own. */
export function openLetterQueue(options: QueueOptions, context: SinkContext): DeadLetters {
  const { url: QueueUrl, isFifo, connection } = openQueue(options, context, 'sqs:SendMessage');
  const { destination } = connection;
  const owner = `${context.relay}/${context.name}`;

  async function receive(signal: AbortSignal): Promise<Message[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: 10,
      MessageAttributeNames: ['sink'],
      VisibilityTimeout: HIDDEN_SECONDS,
      // Without a wait, SQS asks only some of its servers and can miss a message.
      WaitTimeSeconds: 1,
    });
    return (await connection.send(signal, (client, sendOptions) => client.send(command, sendOptions))).Messages ?? [];
  }

  async function release(ReceiptHandle: string | undefined, signal: AbortSignal): Promise<void> {
    const command = new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
    // If this fails, the message becomes visible again when its timeout ends.
    await connection.send(signal, (client, sendOptions) => client.send(command, sendOptions)).catch(() => {});
  }

  return {
    async put(id, letter, signal) {
      const body = escapeJson(letter);
      const bytes = Buffer.byteLength(body) + Buffer.byteLength(`idString${id}sinkString${owner}`);
      if (bytes > MAX_MESSAGE_BYTES) throw tooLarge(destination, { bytes, limit: MAX_MESSAGE_BYTES });
      const command = new SendMessageCommand({
        QueueUrl,
        MessageBody: body,
        MessageAttributes: { id: attribute(id), sink: attribute(owner) },
        // The id is random, or SQS would drop a letter that is removed and then refused again within five minutes.
        ...(isFifo && { MessageGroupId: digest(owner), MessageDeduplicationId: randomUUID() }),
      });
      await connection.send(signal, (client, sendOptions) =>
        client.send(command, sendOptions).catch(throwIfTooLarge(destination)),
      );
    },

    async *letters(signal) {
      /** Holds the newest receipt of each message that has been received and not removed. */
      const receipts = new Map<string | undefined, string | undefined>();
      try {
        for (;;) {
          const messages = await receive(signal);
          const fresh = messages.filter(({ MessageId }) => !receipts.has(MessageId));
          for (const { MessageId, ReceiptHandle } of messages) receipts.set(MessageId, ReceiptHandle);
          if (fresh.length === 0) return;
          for (const { MessageId, ReceiptHandle, Body = '', MessageAttributes } of fresh) {
            const remove = async (): Promise<void> => {
              const receipt = receipts.get(MessageId) ?? ReceiptHandle;
              const command = new DeleteMessageCommand({ QueueUrl, ReceiptHandle: receipt });
              await connection.send(signal, (client, sendOptions) => client.send(command, sendOptions));
              receipts.delete(MessageId);
            };
            if (MessageAttributes?.sink?.StringValue === owner) yield { letter: Body, remove };
          }
        }
      } finally {
        await inParallel([...receipts.values()], 16, (receipt) => release(receipt, signal));
      }
    },

    close: async () => connection.close(),
  };
}
