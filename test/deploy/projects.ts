import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { cli, tempFolder } from '../support/cli.js';

const LOGIN = { name: 'shop', topic: 'changes', group: 'dtsgroup', user: 'reader' };
const ALIBABA = 'dts-cn-hangzhou-vpc.aliyuncs.com:18003';

/** A full set of init's flags for each platform. */
const FLAGS = {
  aws: {
    ...LOGIN,
    'broker-url': ALIBABA,
    region: 'us-east-1',
    subnets: 'subnet-0123456789abcdef0,subnet-0123456789abcdef1',
    'security-groups': 'sg-0123456789abcdef0',
    email: 'ops@example.com',
  },
  alibaba: {
    ...LOGIN,
    'broker-url': ALIBABA,
    region: 'cn-hangzhou',
    vpc: 'vpc-1',
    subnets: 'vsw-1',
    'security-groups': 'sg-1',
  },
  tencent: {
    ...LOGIN,
    'broker-url': 'guangzhou-kafka-2.cdb-dts.tencentcs.com.cn:3212',
    region: 'ap-guangzhou',
    vpc: 'vpc-1',
    subnets: 'subnet-1',
  },
};

export function initArguments(folder, platform, changes = {}) {
  const flags = Object.entries({ platform, ...FLAGS[platform], ...changes }).filter(([, value]) => value !== undefined);
  return ['init', folder, ...flags.map(([flag, value]) => (value === true ? `--${flag}` : `--${flag}=${value}`))];
}

/** A project that init wrote, with `settings` then put into its relay.yaml, as a user would. */
export async function newProject(platform, settings = {}, flags = {}) {
  const folder = tempFolder();
  expect(await cli(initArguments(folder, platform, flags))).toMatchObject({ status: 0 });
  const config = join(folder, 'relay.yaml');
  const read = (path) => readFileSync(join(folder, path), 'utf8');
  writeFileSync(config, stringify({ ...parse(read('relay.yaml')), ...settings }));
  const out = join('dist', { aws: 'lambda', alibaba: 'function-compute', tencent: 'scf' }[platform]);
  const build = (...more) => cli(['build', config, '--out', join(folder, out), ...more]);
  return { folder, out: join(folder, out), read, build };
}

/** With a reader that is not ours. Returns the names. */
export function unzip(archive, into) {
  const script =
    'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); z.extractall(sys.argv[2]); print(*z.namelist())';
  return execFileSync('python3', ['-c', script, archive, into], { encoding: 'utf8' }).trim().split(' ').sort();
}
