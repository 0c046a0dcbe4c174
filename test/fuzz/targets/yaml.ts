import assert from 'node:assert/strict';
import { describeIssues } from '../../../src/config/issues.js';
import { planOf } from '../../../src/config/load.js';
import { loadSchema } from '../../../src/config/schema.js';
import { YamlFile } from '../../../src/config/yaml-file.js';
import { configError } from '../../../src/core/errors.js';
import { mutateText } from '../mutate.js';
import { refusal, type Target } from '../target.js';

const HEAD = `name: shop
source: {format: alibaba-avro, brokers: "h:1", topic: t, user: u, password: hunter2hunter2}
`;
const SOUND = [
  `sinks:\n  a: &base\n    type: log\n    tables: [shop.*]\n  b:\n    <<: *base\n    after: a\n    start: {0: 7}\n`,
  `sinks:\n  a:\n    type: webhook\n    url: https://h/p\n    headers: {x-key: "\${KEY}"}\n    where: |\n      id > 1\n`,
  `state: {type: postgres, url: "postgres://u@h/d"}\nlimits:\n  seconds: 5\nsinks:\n  a: {type: mysql, url: "mysql://u@h/d"}\n`,
  `sinks:\n  a:\n    type: log\n    routes:\n      - tables: a.b\n        select: id\n    deadLetters: {type: file, path: x}\n`,
  `alerts: {lagSeconds: 9}\nsinks:\n  a: {type: kafka, brokers: "h:2", topic: "{table}"}\n  b: {type: redis, url: "redis://h"}\n`,
].map((rest) => HEAD + rest);
const WORDS =
  `&base *base <<: !!binary !!set ? | > --- [] {} [a] {a:b} ~ type tables routes sinks start after tls topics url s3 sqs kinesis
  jdbc custom eventbridge dynamodb true`.split(/\s+/);

const schema = await loadSchema(() => true);

export async function planOrRefusal(value, error = (_path, message, nextStep) => configError(message, nextStep)) {
  try {
    const plan = await planOf({ value, error }, '/nowhere');
    assert.deepEqual(
      plan.sinks.map(({ name }) => name),
      Object.keys(value.sinks),
      'a sink was left out',
    );
    // A function's bundle holds it as JSON.
    JSON.stringify(plan);
    return true;
  } catch (thrown) {
    return refusal(thrown, 'CONFIG_INVALID');
  }
}

export const yaml: Target<{ text: string; isSound: boolean; isPlanned: boolean }> = {
  make(dice) {
    const isSound = dice.oneIn(100);
    return {
      text: isSound ? dice.pick(SOUND) : mutateText(dice, dice.pick(SOUND), WORDS),
      isSound,
      isPlanned: isSound || dice.oneIn(20),
    };
  },

  async judge({ text, isSound, isPlanned }) {
    let file: YamlFile;
    try {
      file = new YamlFile('relay.yaml', text);
    } catch (error) {
      if (isSound) throw error;
      refusal(error, 'CONFIG_INVALID');
      assert(!error.message.includes('hunter2'), 'the error shows the password');
      return false;
    }
    // A plan builds its schema anew, which costs many times what the rest does. So most files meet one built before.
    const { error } = schema.safeParse(file.value);
    if (error) {
      const { path, message, nextStep } = describeIssues(error.issues, file.value, schema);
      refusal(file.error(path, message, nextStep), 'CONFIG_INVALID');
    }
    if (!isPlanned) return !error;
    const isTaken = await planOrRefusal(file.value, (...fault) => file.error(...fault));
    assert(isTaken || !isSound, 'a sound file was refused');
    return isTaken;
  },
};
