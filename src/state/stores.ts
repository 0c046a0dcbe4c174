import { resolve } from 'node:path';
import type { StatePlan } from '../core/plan.js';
import type { Store } from '../core/store.js';
import { PagedStore } from './paged.js';

export async function openStore(plan: StatePlan): Promise<Store> {
  return new PagedStore(await openItemStore(plan));
}

/** Loads only the store in use. */
async function openItemStore(plan: StatePlan): Promise<Store> {
  if (plan.type === 'dynamodb') return new (await import('./dynamodb.js')).DynamoStore(plan);
  if (plan.type === 'postgres') return (await import('./postgres.js')).openPostgresStore(plan.url);
  if (plan.type === 'mysql') return (await import('./mysql.js')).openMysqlStore(plan.url);
  if (plan.type === 'file') return new (await import('./file.js')).FileStore(resolve(plan.folder ?? '', plan.path));
  // This stops compiling when a new type has no line above.
  plan.type satisfies 'memory';
  return new (await import('./memory.js')).MemoryStore();
}
