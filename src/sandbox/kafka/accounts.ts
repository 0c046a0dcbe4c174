import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';

export interface LoginRules {
  /** Every user has this password. Without one, no SCRAM login succeeds. */
  readonly password?: string;
  /** By default any PLAIN login succeeds. */
  readonly requirePlainPassword?: boolean;
}

/** Takes the client's messages in turn and yields the answers. Returns the last answer, or nothing to refuse. */
export type SaslConversation = Generator<string, string | undefined, string>;

type Hash = 'sha256' | 'sha512';

export const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'];
/** Kafka's clients accept no fewer iterations than this. */
const ITERATIONS = 4096;

/** Implements the server's side of PLAIN (RFC 4616) and SCRAM (RFC 5802). */
export class Accounts {
  readonly seen: string[] = [];
  private readonly salt = randomBytes(16);
  private readonly saltedPasswords: Partial<Record<Hash, Buffer>> = {};

  constructor(private readonly rules: LoginRules) {}

  /** Returns undefined for a mechanism that is not offered. */
  begin(mechanism: string): SaslConversation | undefined {
    if (!MECHANISMS.includes(mechanism)) return undefined;
    const conversation =
      mechanism === 'PLAIN' ? this.plain() : this.scram(mechanism.endsWith('256') ? 'sha256' : 'sha512');
    // This runs the generator until it waits for the client's first message.
    conversation.next();
    return conversation;
  }

  private *plain(): SaslConversation {
    const [, user, password] = (yield '').split('\0');
    if (user === undefined || password === undefined) return undefined;
    this.note(user);
    return !this.rules.requirePlainPassword || password === this.rules.password ? '' : undefined;
  }

  private *scram(hash: Hash): SaslConversation {
    const [, clientFirst, user, clientNonce] = /^[ny],[^,]*,(n=([^,]*),r=([^,]+).*)$/s.exec(yield '') ?? [];
    if (user === undefined) return undefined;
    this.note(user.replaceAll('=2C', ',').replaceAll('=3D', '='));

    const nonce = clientNonce + randomBytes(16).toString('hex');
    const serverFirst = `r=${nonce},s=${this.salt.toString('base64')},i=${ITERATIONS}`;
    const [, clientFinal, echoedNonce, proof] = /^(c=[^,]*,r=([^,]+).*),p=([^,]+)$/s.exec(yield serverFirst) ?? [];
    // Like Kafka, this accepts librdkafka before 2.6.1, which repeats its own nonce in front.
    if (proof === undefined || !echoedNonce?.endsWith(nonce) || this.rules.password === undefined) return undefined;

    const hmac = (key: Buffer, text: string): Buffer => createHmac(hash, key).update(text).digest();
    const salted = this.salted(this.rules.password, hash);
    const transcript = `${clientFirst},${serverFirst},${clientFinal}`;
    const clientKey = hmac(salted, 'Client Key');
    const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
    const expected = clientKey.map((byte, index) => byte ^ (signature[index] as number));
    if (!Buffer.from(proof, 'base64').equals(expected)) return undefined;
    return `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`;
  }

  private salted(password: string, hash: Hash): Buffer {
    this.saltedPasswords[hash] ??= pbkdf2Sync(password, this.salt, ITERATIONS, hash === 'sha256' ? 32 : 64, hash);
    return this.saltedPasswords[hash];
  }

  private note(user: string): void {
    if (!this.seen.includes(user)) this.seen.push(user);
  }
}
