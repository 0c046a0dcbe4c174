import { MECHANISMS } from './accounts.js';
import { type Exchange, KafkaError } from './exchange.js';

export function saslHandshake({ version, request, reply, broker, login }: Exchange): void {
  const conversation = broker.accounts.begin(request.string());
  login.begin(conversation, version);
  reply.int16(conversation ? KafkaError.NONE : KafkaError.UNSUPPORTED_SASL_MECHANISM);
  reply.array(MECHANISMS, (name) => reply.string(name));
}

export function saslAuthenticate({ request, reply, login }: Exchange): void {
  const answer = login.answer(request.bytes(request.int32()) ?? Buffer.alloc(0));
  if (answer) reply.int16(KafkaError.NONE).string(null).bytes(answer);
  else reply.int16(KafkaError.SASL_AUTHENTICATION_FAILED).string('Authentication failed').int32(0);
}
