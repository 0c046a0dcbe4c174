import type { GetItemInput, GetItemOutput, PutItemInput } from '@aws-sdk/client-dynamodb';

export interface DynamoOptions {
  readonly table: string;
  readonly region?: string;
  readonly endpoint?: string;
}

export type Request =
  | { readonly operation: 'GetItem'; readonly input: GetItemInput }
  | { readonly operation: 'PutItem'; readonly input: PutItemInput };

export type Answer = Pick<GetItemOutput, 'Item'>;

/** Sends each request once, and fails with the AWS SDK's errors. The relay retries, since only it knows the time left. */
export interface Client {
  send(request: Request, signal: AbortSignal): Promise<Answer>;
  close(): void;
}

export interface Reply {
  readonly statusCode: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

/** These are the names of the errors for a write whose condition does not hold, and for a missing region. */
export const CONDITION_FAILED = 'ConditionalCheckFailedException';
export const NO_REGION = 'NoRegion';

export function namedError(name: string): Error {
  return Object.assign(new Error(name), { name });
}
