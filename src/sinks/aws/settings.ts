import { configError } from '../../core/errors.js';
import { parseEndpoint } from '../../core/values.js';

interface AwsLocation {
  readonly region?: string | undefined;
  readonly endpoint?: string | undefined;
}

export function checkRegion(region: string, key: string): string {
  if (/^[a-z0-9]+(?:-[a-z0-9]+)*$/.test(region)) return region;
  throw configError(`${key} is not the name of a region.`, 'Write it as in us-east-1.');
}

/** `ownRegion` is the region in the destination's URL or ARN. No other region can work. */
export function locationOf({ region, endpoint }: AwsLocation, key: string, ownRegion?: string): AwsLocation {
  if (region !== undefined) checkRegion(region, `${key}.region`);
  if (region !== undefined && ownRegion !== undefined && region !== ownRegion) {
    throw configError(`${key}.region is not the region that the destination's address names.`, 'Remove it.');
  }
  return {
    region: region ?? ownRegion,
    endpoint: endpoint === undefined ? undefined : parseEndpoint(endpoint, `${key}.endpoint`),
  };
}

export function regionOfArn(nameOrArn: string): string | undefined {
  return nameOrArn.startsWith('arn:') ? nameOrArn.split(':')[3] : undefined;
}
