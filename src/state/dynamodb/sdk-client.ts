import { Readable } from 'node:stream';
import { DynamoDBClient, type DynamoDBClientConfig, GetItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { type Answer, type Client, NO_REGION, namedError, type Reply, type Request } from './client.js';

/** Leaves the credentials, the endpoint and every other setting to the AWS SDK. */
export class SdkClient implements Client {
  private readonly client: DynamoDBClient;

  constructor(config: DynamoDBClientConfig) {
    this.client = new DynamoDBClient({ ...config, maxAttempts: 1 });
  }

  async send({ operation, input }: Request, abortSignal?: AbortSignal): Promise<Answer> {
    const { client } = this;
    await client.config.region().catch(() => {
      throw namedError(NO_REGION);
    });
    if (operation === 'GetItem') return client.send(new GetItemCommand(input), { abortSignal });
    await client.send(new PutItemCommand(input), { abortSignal });
    return {};
  }

  close(): void {
    this.client.destroy();
  }
}

/** Lets the SDK make its answer or its error of a reply that has already come. Nothing is sent. */
export function readReply(config: DynamoDBClientConfig, request: Request, { body, ...head }: Reply): Promise<Answer> {
  const requestHandler = { handle: async () => ({ response: { ...head, body: Readable.from([body]) } }) };
  return new SdkClient({ ...config, requestHandler }).send(request);
}
