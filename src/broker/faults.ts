import { type ErrorDetails, RelayError, reasonOf } from '../core/errors.js';

/** Says how far a connection had come when it failed. */
export type Stage = 'connect' | 'greeting' | 'login' | 'metadata' | 'request';

export interface FaultContext {
  readonly address: string;
  readonly stage: Stage;
  readonly topic: string;
  readonly user: string | undefined;
  readonly usesTls: boolean;
}

/** kafkajs adds these fields to an error that came from the broker. */
export interface ProtocolError extends Error {
  type?: string;
  retriable?: boolean;
  code?: unknown;
}

export class ReplyTooLarge extends Error {}

/** The broker did not answer in time. */
export class NoAnswer extends Error {}

const CHECK_LOGIN =
  "Check source.user, source.password and source.group against the vendor's console, and source.format, which decides how to log in.";

export function brokerFault(cause: unknown, context: FaultContext): RelayError {
  if (cause instanceof RelayError) return cause;
  const { address, stage, topic, user } = context;
  const { type, retriable, code } = cause as ProtocolError;

  if (isLoginFault(cause, context)) {
    // The broker's message is left out, because it can repeat what we sent.
    const reason = type === undefined ? 'the user name or password is wrong' : `it answered ${type}`;
    return new RelayError('BROKER_LOGIN_FAILED', {
      message: `The broker at ${address} refused the login of "${user}": ${reason}.`,
      nextStep: CHECK_LOGIN,
    });
  }
  if (stage === 'metadata' && (type === 'UNKNOWN_TOPIC_OR_PARTITION' || type === 'INVALID_TOPIC_EXCEPTION')) {
    return new RelayError('TOPIC_UNKNOWN', {
      message: `The broker at ${address} has no topic "${topic}".`,
      nextStep: "Copy source.topic from the subscription's page in the vendor's console.",
      cause,
    });
  }
  if (type !== undefined && !retriable && type !== 'OFFSET_OUT_OF_RANGE' && type !== 'UNKNOWN') {
    return new RelayError('BROKER_REFUSED', {
      message: `The broker at ${address} refused a request for topic "${topic}": ${type}.`,
      nextStep:
        "Check that source.topic, source.group and source.user belong to one subscription in the vendor's console.",
      cause,
    });
  }
  if (isTlsFault(cause, context)) {
    return new RelayError('BROKER_TLS_FAILED', {
      message: `TLS with the broker at ${address} failed: ${code}.`,
      nextStep: "Give the broker's authority in source.tls.ca, or leave source.tls out if the broker has no TLS.",
      cause,
    });
  }
  return new RelayError('BROKER_UNAVAILABLE', { ...unavailable(context, type ?? reasonOf(cause)), cause });
}

export function isLoginFault(cause: unknown, { stage }: FaultContext): boolean {
  const { name, type } = cause as ProtocolError;
  return name === 'KafkaJSSASLAuthenticationError' || (stage === 'login' && type !== undefined);
}

export function isTlsFault(cause: unknown, { stage, usesTls }: FaultContext): boolean {
  const { code } = cause as ProtocolError;
  return stage === 'connect' && usesTls && /CERT|^ERR_(?:TLS|SSL)|^UNABLE_TO/.test(String(code));
}

function unavailable({ address, stage, user }: FaultContext, reason: string): ErrorDetails {
  if (stage === 'connect' || stage === 'greeting') {
    return {
      message: `Cannot reach a Kafka broker at ${address}: ${reason}.`,
      nextStep: "Check source.brokers and source.tls, and that this machine's network can reach that address.",
    };
  }
  if (stage === 'request') {
    return {
      message: `The broker at ${address} stopped serving: ${reason}.`,
      nextStep: "The next call resumes from the cursor. If this lasts, check the subscription in the vendor's console.",
    };
  }
  // Alibaba's proxy can accept a wrong password and then stay silent. Kafka disconnects a client that does not log in.
  return {
    message: `The broker at ${address} did not describe the topic: ${reason}. A ${user ? 'wrong' : 'missing'} login can look like this.`,
    nextStep: CHECK_LOGIN,
    mayBeLogin: true,
  };
}
