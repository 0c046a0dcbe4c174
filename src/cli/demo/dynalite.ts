import { once } from 'node:events';
import type { Server } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { configError } from '../../core/errors.js';

interface LocalDynamo {
  readonly state: {
    readonly type: 'dynamodb';
    readonly table: string;
    readonly region: string;
    readonly endpoint: string;
  };
  close(): void;
}

/** Starts a stand-in for DynamoDB on loopback, with the state table, and gives this process dummy credentials. */
export async function startDynalite(): Promise<LocalDynamo> {
  Object.assign(process.env, {
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ACCESS_KEY_ID: 'demo',
    AWS_SECRET_ACCESS_KEY: 'demo',
  });
  delete process.env.AWS_PROFILE;
  delete process.env.AWS_SESSION_TOKEN;

  const server = loadDynalite()({ createTableMs: 0 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const state = { type: 'dynamodb', table: 'dts-relay', region: 'us-east-1', endpoint } as const;
  const client = new DynamoDBClient({ region: state.region, endpoint });
  await client.send(
    new CreateTableCommand({
      TableName: state.table,
      AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
      KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
      BillingMode: 'PAY_PER_REQUEST',
    }),
  );
  client.destroy();
  return {
    state,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function loadDynalite(): (options: { createTableMs: number }) => Server {
  try {
    return createRequire(import.meta.url)('dynalite');
  } catch {
    throw configError('--dynalite needs the npm package dynalite.', 'Install it, or leave the flag out.');
  }
}
