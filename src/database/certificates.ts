// Finds the authority that a URL's `sslrootcert` gives: PEM text, or the path of a file.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { normalize } from 'node:path';
import { configError } from '../core/errors.js';
import { BUNDLED_CERTIFICATES } from './bundled-certificates.js';

const PARAMETER = /(?<=[?&](?:amp;)?sslrootcert=)[^&]*/i;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g;

export function isPemText(rootCert: string): boolean {
  return rootCert.includes('-----BEGIN');
}

/** Returns only the certificates, so that a private key beside them goes no further. The text is empty if there is none. */
export function certificatesIn(text: string): string {
  const certificates = [...text.matchAll(CERTIFICATE)].flatMap(([, body = '']) => {
    try {
      // The console in which a variable was set may have turned its line ends into spaces or into "\n".
      return new X509Certificate(Buffer.from(body.replace(/\\[rn]|\s/g, ''), 'base64')).toString();
    } catch {
      return [];
    }
  });
  return certificates.join('');
}

/** Returns the value of `sslrootcert` in a database's or a JDBC URL. */
export function rootCertOf(url: string): string | undefined {
  const value = PARAMETER.exec(url.trim())?.[0];
  if (!value) return undefined;
  // In PEM text whose spaces are not written as +, a + belongs to the base64.
  const escaped = /BEGIN(?: |%20)/.test(value) ? value.replaceAll('+', '%2B') : value;
  return new URLSearchParams(`value=${escaped}`).get('value') ?? undefined;
}

export function withRootCert(url: string, rootCert: string): string {
  return url.replace(PARAMETER, () => encodeURIComponent(rootCert));
}

/** Returns PEM text. `key` names the URL's setting. */
export function readAuthority(rootCert: string, key: string): string {
  const text = isPemText(rootCert) ? rootCert : (BUNDLED_CERTIFICATES.get(normalize(rootCert)) ?? read(rootCert, key));
  const certificates = certificatesIn(text);
  if (certificates) return certificates;
  throw configError(
    `The sslrootcert in ${key} holds no certificate in PEM.`,
    'Give the path of a PEM file, or its text, which begins with -----BEGIN CERTIFICATE-----.',
  );
}

function read(path: string, key: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw configError(
      `The sslrootcert in ${key} names the file ${JSON.stringify(path.slice(0, 200))}, which cannot be read (${(error as NodeJS.ErrnoException).code}).`,
      "Put the file beside the configuration and give its name; for a function, then build again. Or give the certificate's text, as in sslrootcert=${DATABASE_CA}.",
    );
  }
}
