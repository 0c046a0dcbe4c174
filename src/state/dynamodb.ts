import { RelayError, reasonOf } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Store, Versioned } from '../core/store.js';
import {
  type Answer,
  type Client,
  CONDITION_FAILED,
  type DynamoOptions,
  NO_REGION,
  type Request,
} from './dynamodb/client.js';
import { DirectClient } from './dynamodb/direct-client.js';
import { plainAccess } from './dynamodb/plain-access.js';

const THROTTLED = /Throttl|ProvisionedThroughput|RequestLimit|TransactionConflict/;
/** The messages of these errors are quoted, because they name the role or the key at fault. */
const QUOTED = /^(?:AccessDenied|Validation)Exception$/;

/** Stores each document as one item, with `id` (the table's only key), `version`, and `document` as JSON text. */
export class DynamoStore implements Store {
  private client: Promise<Client> | undefined;

  constructor(private readonly options: DynamoOptions) {}

  async read(key: string, signal: AbortSignal): Promise<Versioned | undefined> {
    const input = { TableName: this.options.table, Key: { id: { S: key } }, ConsistentRead: true };
    const { Item } = await this.send({ operation: 'GetItem', input }, signal).catch((error) => this.fail(error));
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

  async swap(key: string, version: number | undefined, value: Json, signal: AbortSignal): Promise<boolean> {
    const input = {
      TableName: this.options.table,
      Item: { id: { S: key }, version: { N: String((version ?? 0) + 1) }, document: { S: JSON.stringify(value) } },
      ConditionExpression: version === undefined ? 'attribute_not_exists(#version)' : '#version = :version',
      ExpressionAttributeNames: { '#version': 'version' },
      ExpressionAttributeValues: version === undefined ? undefined : { ':version': { N: String(version) } },
    };
    try {
      await this.send({ operation: 'PutItem', input }, signal);
      return true;
    } catch (error) {
      return (error as Error).name === CONDITION_FAILED ? false : this.fail(error);
    }
  }

  async close(): Promise<void> {
    const { client } = this;
    this.client = undefined;
    // A client that could not be made has failed its requests already.
    (await client?.catch(() => undefined))?.close();
  }

  private async send(request: Request, signal: AbortSignal): Promise<Answer> {
    this.client ??= this.connect();
    return (await this.client).send(request, signal);
  }

  private async connect(): Promise<Client> {
    const access = plainAccess(this.options, process.env);
    if (access) return new DirectClient(access);
    const { region, endpoint } = this.options;
    return new (await import('./dynamodb/sdk-client.js')).SdkClient({ region, endpoint });
  }

  private refused(reason: string, nextStep: string): RelayError {
    return new RelayError('STATE_REFUSED', {
      message: `Cannot use DynamoDB table "${this.options.table}": ${reason}.`,
      nextStep,
    });
  }

  private fail(cause: unknown): never {
    const { name, $fault } = cause as Error & { $fault?: 'client' | 'server' };
    // Other errors can quote the request with its session token, so neither their message nor the cause is kept.
    const said = $fault && !QUOTED.test(name) ? name : `${$fault ? `${name}: ` : ''}${reasonOf(cause)}`;

    if (name === 'ResourceNotFoundException') {
      throw this.refused(
        'it does not exist',
        'Check state.table and state.region, or create it with the string key "id".',
      );
    }
    if (name === NO_REGION) throw this.refused('no region is set', 'Set state.region or AWS_REGION.');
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
