// Reads the `properties.*` options, which Flink passes to a Kafka client.
import { SASL_MECHANISMS } from '../../core/broker.js';
import { Located, located, type Options, type Settings } from './options.js';

/** These change how fast a client works, and not what it reads or writes. */
const TUNING =
  /^properties\.(?:[\w.]+\.(?:ms|bytes)|client\.id|client\.dns\.lookup|max\.poll\.records|enable\.auto\.commit|check\.crcs|acks|retries|batch\.size|buffer\.memory|compression\.type|max\.request\.size|enable\.idempotence|max\.in\.flight\.requests\.per\.connection|allow\.auto\.create\.topics)$/;

const JAAS_HEAD = /^\s*[\w.]*\b(?:Scram|Plain)LoginModule\s+(?:required|requisite|sufficient|optional)\b/i;
const JAAS_PAIR = /\s*(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))/sy;

export function ignoreTuning(options: Options): void {
  options.ignore(TUNING);
}

/** Returns `brokers` and the login, in the form that `source` and the `kafka` sink take. */
export function clientSettings(options: Options): Settings {
  ignoreTuning(options);
  const protocol = options.choice('properties.security.protocol', ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']);
  const mechanism = options.choice('properties.sasl.mechanism', SASL_MECHANISMS);
  const jaas = 'properties.sasl.jaas.config';
  if (protocol?.startsWith('SASL')) options.require(jaas);
  else if (options.get(jaas)) {
    throw options.fault(
      jaas,
      `'${jaas}' needs a SASL protocol.`,
      "Set 'properties.security.protocol' to SASL_PLAINTEXT or SASL_SSL.",
    );
  }
  const login = loginOf(options, jaas);
  return {
    brokers: located(options.require('properties.bootstrap.servers')),
    ...login,
    mechanism: login && mechanism,
    tls: protocol?.endsWith('SSL') ? 'true' : undefined,
  };
}

function loginOf(options: Options, name: string): Settings | undefined {
  const option = options.get(name);
  if (!option) return undefined;
  const line = option.value;
  const pairs = new Map<string, string>();
  let end = JAAS_HEAD.exec(line)?.[0].length ?? 0;
  while (end > 0) {
    JAAS_PAIR.lastIndex = end;
    const [whole, key = '', double, single, bare] = JAAS_PAIR.exec(line) ?? [];
    if (!whole) break;
    pairs.set(key, bare ?? (double ?? single ?? '').replace(/\\(.)/gs, '$1'));
    end += whole.length;
  }
  const [user, password] = [pairs.get('username'), pairs.get('password')];
  if (user && password && pairs.size === 2 && ['', ';'].includes(line.slice(end).trim()))
    return { user: new Located(user, option.place), password: new Located(password, option.place) };
  throw options.fault(
    name,
    `'${name}' is not a SCRAM or PLAIN login.`,
    'Write it as ScramLoginModule required username="NAME" password="${PASSWORD}"; with straight quotes, and variables only inside them.',
  );
}
