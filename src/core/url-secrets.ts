import { hasVariable, VARIABLE } from './plan.js';

/** The password runs to the last @ before the parameters, because it may contain unescaped characters. */
const LOGIN = /\/\/[^/:]*:([^?]*|[^=]*)@/;
const SECRET_PARAMETER = /[?&][^=&]{0,100}(?:key|token|secret|pass|sig|code)[^=&]{0,100}=([^&]*)/gi;
/** For Slack, Discord and Feishu, a token like this in the URL is the webhook's only password. */
const TOKEN = /[a-z\d]{20}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;

/** Lists a URL's password, and the parameters whose names suggest a secret. The URL may still hold variables. */
export function secretsInUrl(url: string): (string | undefined)[] {
  const parameters = [...url.matchAll(SECRET_PARAMETER)].map(([, value]) => value);
  return [LOGIN.exec(url)?.[1], ...parameters];
}

/** For an HTTP URL, also lists a user without a password, and anything after the host that looks like a token. */
export function secretsInHook(url: string): (string | undefined)[] {
  const afterHost = url.replace(VARIABLE, '-').replace(/^(?:[a-z]+:\/\/)?[^/?]*/i, '');
  return [...secretsInUrl(url), /\/\/([^/:@?]+):?@/.exec(url)?.[1], TOKEN.exec(afterHost)?.[0]];
}

/** Returns the first secret that is not a variable, so that a variable beside it cannot hide it from a build. */
export function writtenOut(secrets: readonly (string | undefined)[]): string | undefined {
  return secrets.find((secret) => secret && !hasVariable(secret));
}
