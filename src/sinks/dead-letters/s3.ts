import { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import type { SinkContext } from '../context.js';
import { Bucket } from '../s3/bucket.js';
import { safeName } from '../s3/names.js';
import type { BucketOptions } from '../s3/options.js';
import type { DeadLetters } from './store.js';

/** Stores each letter as one object. */
export function openBucket(options: BucketOptions, context: SinkContext): DeadLetters {
  const bucket = new Bucket(options, context);
  const { connection, name } = bucket;
  // Each sink has its own folder, because two sinks that share a prefix can refuse the same change.
  const folder = `${bucket.prefix}${safeName(context.relay)}/${safeName(context.name)}/`;

  async function listKeys(signal: AbortSignal): Promise<string[]> {
    const keys: string[] = [];
    let token: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket: name, Prefix: folder, ContinuationToken: token });
      const page = await connection.send(signal, (client, sendOptions) => client.send(command, sendOptions));
      for (const { Key } of page.Contents ?? []) if (Key?.endsWith('.json')) keys.push(Key);
      token = page.NextContinuationToken;
    } while (token);
    // Ids hold offsets, which a listing sorts as text.
    return keys.sort(new Intl.Collator('en', { numeric: true }).compare);
  }

  return {
    put: (id, letter, signal) => bucket.put(`${folder}${id}.json`, Buffer.from(letter), 'application/json', signal),

    async *letters(signal) {
      for (const Key of await listKeys(signal)) {
        const object = { Bucket: name, Key };
        const letter = await connection.send(signal, async (client, sendOptions) => {
          const { Body } = await client.send(new GetObjectCommand(object), sendOptions);
          return (await Body?.transformToString()) ?? '';
        });
        const remove = async (): Promise<void> => {
          await connection.send(signal, (client, sendOptions) =>
            client.send(new DeleteObjectCommand(object), sendOptions),
          );
        };
        yield { letter, remove };
      }
    },

    close: async () => connection.close(),
  };
}
