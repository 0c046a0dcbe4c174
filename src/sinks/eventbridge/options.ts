import type * as z from 'zod';
import { checkedText } from '../../core/fields.js';
import { arnOf, type IamStatement, locationFields } from '../aws/options.js';
import { outputFields } from '../output-fields.js';
import { checkBus, checkSource } from './settings.js';

export const fields = {
  // There is no default, because events are dropped on a bus that has no rule for them.
  bus: checkedText(checkBus),
  source: checkedText(checkSource).optional(),
  ...locationFields,
  ...outputFields,
};

export type EventBridgeOptions = z.output<z.ZodObject<typeof fields>>;

export function iam({ bus, region }: EventBridgeOptions): IamStatement[] {
  const resource = arnOf('events', 'event-bus', bus, region);
  return [{ actions: ['events:DescribeEventBus', 'events:PutEvents'], resource }];
}
