import { hasVariable, VARIABLE } from './plan.js';

/** Up to the last @ before the parameters, since a password may lack its escapes. */
const LOGIN = /\/\/[^/:]*:([^?]*|[^=]*)@/;
const SECRET_PARAMETER = /[?&][^=&]{0,100}(?:key|token|secret|pass|sig|code)[^=&]{0,100}=([^&]*)/gi;
/** Slack, Discord and Feishu give a hook no other password than such a run in its address. */
const TOKEN = /[a-z\d]{20}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;

/** A URL's password, and those of its parameters whose names suggest a secret. It may still hold variables. */
export function secretsInUrl(url: string): (string | undefined)[] {
  const parameters = [...url.matchAll(SECRET_PARAMETER)].map(([, value]) => value);
  return [LOGIN.exec(url)?.[1], ...parameters];
}

/** Of an HTTP address, also a user without a password, and what looks like a token after the host. */
export function secretsInHook(url: string): (string | undefined)[] {
  const afterHost = url.replace(VARIABLE, '-').replace(/^(?:[a-z]+:\/\/)?[^/?]*/i, '');
  return [...secretsInUrl(url), /\/\/([^/:@?]+):?@/.exec(url)?.[1], TOKEN.exec(afterHost)?.[0]];
}

/** The first that is not a variable, so that a variable beside it cannot hide it from a build. */
export function writtenOut(secrets: readonly (string | undefined)[]): string | undefined {
  return secrets.find((secret) => secret && !hasVariable(secret));
}
