import { DynamoDBClient, GetItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { RelayError, reasonOf } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';

export interface DynamoOptions {
  readonly table: string;
  readonly region?: string;
  readonly endpoint?: string;
}

const THROTTLED = /Throttl|ProvisionedThroughput|RequestLimit|TransactionConflict/;
/** The messages of these errors are quoted, because they name the role or the key at fault. */
const QUOTED = /^(?:AccessDenied|Validation)Exception$/;

/** Stores each document as one item, with `id` (the table's only key), `version`, and `document` as JSON text. */
export class DynamoStore implements Store {
  private client: DynamoDBClient | undefined;

  constructor(private readonly options: DynamoOptions) {}

  async read(key: string, abortSignal: AbortSignal): Promise<Versioned | undefined> {
    const command = new GetItemCommand({
      TableName: this.options.table,
      Key: { id: { S: key } },
      ConsistentRead: true,
    });
    const { Item } = await this.connect()
      .then((client) => client.send(command, { abortSignal }))
      .catch((error) => this.fail(error));
    if (!Item) return undefined;
    try {
      return { version: Number(Item.version?.N), value: JSON.parse(Item.document?.S ?? '') };
    } catch {
      throw new RelayError('STATE_UNREADABLE', {
        message: `The item "${key}" of DynamoDB table "${this.options.table}" is damaged, or was not written by dts-relay.`,
        nextStep: 'Restore it from a backup, or give the relay a new name and a start.',
      });
    }
  }

  async swap(key: string, version: number | undefined, value: Json, abortSignal: AbortSignal): Promise<boolean> {
    const command = new PutItemCommand({
      TableName: this.options.table,
      Item: { id: { S: key }, version: { N: String((version ?? 0) + 1) }, document: { S: JSON.stringify(value) } },
      ConditionExpression: version === undefined ? 'attribute_not_exists(#version)' : '#version = :version',
      ExpressionAttributeNames: { '#version': 'version' },
      ExpressionAttributeValues: version === undefined ? undefined : { ':version': { N: String(version) } },
    });
    try {
      await (await this.connect()).send(command, { abortSignal });
      return true;
    } catch (error) {
      return (error as Error).name === 'ConditionalCheckFailedException' ? false : this.fail(error);
    }
  }

  close(): void {
    this.client?.destroy();
    this.client = undefined;
  }

  private async connect(): Promise<DynamoDBClient> {
    const { region, endpoint } = this.options;
    // The relay retries, since only it knows how much time is left.
    this.client ??= new DynamoDBClient({ region, endpoint, maxAttempts: 1 });
    const { client } = this;
    await client.config.region().catch(() => {
      throw this.refused('no region is set', 'Set state.region or AWS_REGION.');
    });
    return client;
  }

  private refused(reason: string, nextStep: string): RelayError {
    return new RelayError('STATE_REFUSED', {
      message: `Cannot use DynamoDB table "${this.options.table}": ${reason}.`,
      nextStep,
    });
  }

  private fail(cause: unknown): never {
    if (cause instanceof RelayError) throw cause;
    const { name, $fault } = cause as Error & { $fault?: 'client' | 'server' };
    // Other errors can quote the request with its session token, so neither their message nor the cause is kept.
    const said = $fault && !QUOTED.test(name) ? name : `${$fault ? `${name}: ` : ''}${reasonOf(cause)}`;

    if (name === 'ResourceNotFoundException') {
      throw this.refused(
        'it does not exist',
        'Check state.table and state.region, or create it with the string key "id".',
      );
    }
    if (name === 'CredentialsProviderError')
      throw this.refused('no AWS credentials were found', 'Set AWS_PROFILE or the keys.');
    if ($fault === 'client' && !THROTTLED.test(name)) {
      throw this.refused(
        said,
        'The table needs the string key "id" and no sort key, and the role needs dynamodb:GetItem and dynamodb:PutItem on it.',
      );
    }
    throw new RelayError('STATE_UNAVAILABLE', {
      message: `Cannot reach DynamoDB table "${this.options.table}": ${name === 'AbortError' ? 'no answer in time' : said}.`,
      nextStep: 'Check state.region and state.endpoint. Inside a VPC, the function needs a DynamoDB gateway endpoint.',
    });
  }
}
