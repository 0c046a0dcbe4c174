// Turns a producer's failures into errors that refer to the sink's settings. `key` is the path of those settings.
import { RelayError, reasonOf } from '../core/errors.js';
import { type FaultContext, isLoginFault, isTlsFault, NoAnswer, type ProtocolError } from './faults.js';

const RESUMES = 'Delivery resumes here once the cluster accepts writes.';

export function connectionFault(key: string, cause: unknown, context: FaultContext): RelayError {
  const { address, stage, user } = context;
  const { type, code } = cause as ProtocolError;
  if (cause instanceof RelayError) {
    // The only error that a connection raises itself is about protocol versions.
    return cause.code === 'BROKER_REFUSED' ? denied(cause.message, 'Write to Kafka 0.11 or later.') : cause;
  }
  if (isLoginFault(cause, context)) {
    // The broker's message is left out, because it can repeat what we sent.
    const reason = type === undefined ? 'the user name or password is wrong' : `it answered ${type}`;
    return denied(
      `The broker at ${address} refused the login of "${user}": ${reason}.`,
      `Check ${key}.user, ${key}.password and ${key}.mechanism.`,
    );
  }
  if (isTlsFault(cause, context)) {
    return denied(
      `TLS with the broker at ${address} failed: ${code}.`,
      `Give the broker's authority in ${key}.tls.ca, or set ${key}.tls to false if the broker has no TLS.`,
    );
  }
  const hint = stage === 'metadata' && user === undefined ? ' A missing login can look like this.' : '';
  return new RelayError('SINK_UNAVAILABLE', {
    message: `The request to the broker at ${address} failed: ${type ?? reasonOf(cause)}.${hint}`,
    nextStep: `Check ${key}.brokers and ${key}.tls, and that the cluster is up. ${RESUMES}`,
    cause,
    isTimeout: cause instanceof NoAnswer || undefined,
  });
}

export function missingTopicFault(key: string, topic: string, cause: Error): RelayError {
  if ((cause as ProtocolError).type !== 'UNKNOWN_TOPIC_OR_PARTITION') return topicFault(topic, cause);
  return denied(`The cluster has no topic "${topic}".`, `Create it, or correct ${key}.topic. The relay creates none.`);
}

/** Only a size error is blamed on the records. Any other error would also happen with the next records. */
export function topicFault(topic: string, cause: Error): RelayError {
  const { type, retriable, code } = cause as ProtocolError;
  if (type === 'MESSAGE_TOO_LARGE' || type === 'RECORD_LIST_TOO_LARGE') return tooLarge(topic);
  const message = `The broker answered ${type} (code ${code}) for topic "${topic}".`;
  if (type === 'REQUEST_TIMED_OUT')
    return new RelayError('SINK_UNAVAILABLE', { message, nextStep: RESUMES, isTimeout: true });
  if (retriable || type === 'UNKNOWN') return new RelayError('SINK_UNAVAILABLE', { message, nextStep: RESUMES });
  return denied(message, "Check the topic's settings, and that the user may describe it and write to it.");
}

export function tooLarge(topic: string): RelayError {
  return new RelayError('SINK_REFUSED', {
    message: `A change is larger than topic "${topic}" allows.`,
    nextStep: "Raise the topic's max.message.bytes, or leave the large column out with select.",
  });
}

export function leaderless(topic: string, partition: number): RelayError {
  const message = `Partition ${partition} of topic "${topic}" has no leader at the moment.`;
  return new RelayError('SINK_UNAVAILABLE', { message, nextStep: RESUMES });
}

function denied(message: string, nextStep: string): RelayError {
  return new RelayError('SINK_DENIED', { message, nextStep });
}
