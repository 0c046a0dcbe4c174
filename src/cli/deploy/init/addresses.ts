import { BlockList, isIP } from 'node:net';
import type { FormatName } from '../../../core/change.js';

const PRIVATE_RANGES = new BlockList();
// Alibaba's own services use 100.64.0.0/10 inside a VPC.
for (const range of [
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '::1/128',
  'fc00::/7',
]) {
  const [network = '', bits] = range.split('/');
  PRIVATE_RANGES.addSubnet(network, Number(bits), network.includes(':') ? 'ipv6' : 'ipv4');
}

const ALIBABA_PRIVATE = /^dts-[\w.-]*-(?:vpc|internal)[\w.-]*\.aliyuncs\.com$/i;
/** Tencent has no public address for a subscription. */
const TENCENT = /\.cdb-dts\.tencentcs\.com(?:\.cn)?$/i;
const LOCAL_NAME = /(?:^|\.)(?:localhost|internal|local)$/i;

/** Judges by the name alone, since a laptop cannot resolve a VPC's names. An unknown name counts as public. */
export function isPrivate(host: string): boolean {
  const version = isIP(host);
  if (version > 0) return PRIVATE_RANGES.check(host, version === 6 ? 'ipv6' : 'ipv4');
  return [ALIBABA_PRIVATE, TENCENT, LOCAL_NAME].some((pattern) => pattern.test(host));
}

export function formatOf(host: string): FormatName | undefined {
  if (TENCENT.test(host)) return 'tencent-protobuf';
  return /\.aliyuncs\.com$/i.test(host) ? 'alibaba-avro' : undefined;
}
