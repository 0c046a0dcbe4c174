import { MECHANISMS } from './accounts.js';
import { type Exchange, KafkaError } from './exchange.js';

export function saslHandshake({ version, request, reply, site, login }: Exchange): void {
  const dialogue = site.accounts.begin(request.string());
  login.begin(dialogue, version);
  reply.int16(dialogue ? KafkaError.NONE : KafkaError.UNSUPPORTED_SASL_MECHANISM);
  reply.array(MECHANISMS, (name) => reply.string(name));
}

export function saslAuthenticate({ request, reply, login }: Exchange): void {
  const answer = login.answer(request.bytes(request.int32()) ?? Buffer.alloc(0));
  if (answer) reply.int16(KafkaError.NONE).string(null).bytes(answer);
  else reply.int16(KafkaError.SASL_AUTHENTICATION_FAILED).string('Authentication failed').int32(0);
}
