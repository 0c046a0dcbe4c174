import { checkedText } from '../../core/fields.js';
import { VARIABLE } from '../../core/plan.js';
import { parseEndpoint } from '../../core/values.js';
import { checkRegion } from './settings.js';

export const locationFields = {
  region: checkedText(checkRegion).optional(),
  endpoint: checkedText(parseEndpoint).optional(),
};

export interface IamStatement {
  readonly actions: string[];
  readonly resource: string;
}

/** A variable's value is not known when a role is written, so `*` stands for it. */
export function wildcarded(setting: string): string {
  return setting.replace(VARIABLE, (variable, escaped) => (escaped ? variable.slice(1) : '*'));
}

export function arnPrefix(service: string, region = ''): string {
  const partition = region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
  return `arn:${partition}:${service}`;
}

/** Returns the ARN of a resource that a setting gives by name or by ARN. */
export function arnOf(service: string, kind: string, nameOrArn: string, region = '*'): string {
  if (nameOrArn.startsWith('arn:')) return wildcarded(nameOrArn);
  return wildcarded(`${arnPrefix(service, region)}:${region}:*:${kind}/${nameOrArn}`);
}
