import scram, { type Challenge } from 'kafkajs/src/broker/saslAuthenticator/scram.js';
import type { Sasl } from 'kafkajs/src/network/connection.js';
import type { SaslMechanism } from '../core/broker.js';

export interface Login {
  readonly mechanism: SaslMechanism;
  readonly user: string;
  readonly password: string;
}

const DIGESTS = { 'scram-sha-256': scram.DIGESTS.SHA256, 'scram-sha-512': scram.DIGESTS.SHA512 };

/** SCRAM salts the password slowly on purpose. kafkajs would do so twice for each connection, with the same result. */
const salted = new WeakMap<Login, Challenge & { readonly password: Promise<Buffer> }>();

/** Returns kafkajs's settings for a login. */
export function saslOf(login: Login): Sasl {
  const { mechanism, user: username, password } = login;
  const sasl = { mechanism, username, password };
  if (mechanism === 'plain') return sasl;
  return {
    ...sasl,
    authenticationProvider({ host, port, logger, saslAuthenticate }) {
      const exchange = new scram.SCRAM(sasl, host, port, logger, saslAuthenticate, DIGESTS[mechanism]);
      const saltPassword = exchange.saltPassword.bind(exchange);
      exchange.saltPassword = ({ s, i }) => {
        let known = salted.get(login);
        if (!known || known.s !== s || known.i !== i) {
          known = { s, i, password: saltPassword({ s, i }) };
          salted.set(login, known);
        }
        return known.password;
      };
      return exchange;
    },
  };
}
