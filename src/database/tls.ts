import { readAuthority } from './certificates.js';
import { DatabaseError } from './database.js';
import type { Tls } from './url.js';

export interface TlsOptions {
  /** This is PEM text. Without it, the public authorities are trusted. */
  readonly ca: string | undefined;
  readonly rejectUnauthorized: boolean;
  readonly checksName: boolean;
}

/** Reads the authority's file, so that a wrong path shows before any connection is made. */
export function tlsOptions({ mode, rootCert, key }: Tls): TlsOptions {
  const rejectUnauthorized = mode !== 'require';
  const ca = rejectUnauthorized && rootCert !== undefined ? readAuthority(rootCert, key) : undefined;
  return { ca, rejectUnauthorized, checksName: mode === 'verify-full' };
}

export const TLS_NOT_OFFERED = 'TLS_NOT_OFFERED';

/** Node has a code for each way in which OpenSSL can fail to verify a certificate. These match all of them. */
const UNTRUSTED = /^UNABLE_TO_|CERT|CRL|^INVALID_(?:CA|PURPOSE)$|^PATH_LENGTH_EXCEEDED$|^UNSPECIFIED$/;

/** This gives the advice for each error code. The first match counts. */
const TLS_FAULTS: readonly (readonly [RegExp, string])[] = [
  [/^TLS_NOT_OFFERED$/, 'it offers no TLS. Turn TLS on there, or on a private network add ?sslmode=disable'],
  [
    /^ERR_TLS_CERT_ALTNAME_|^HOSTNAME_MISMATCH$/,
    'its certificate is not for the host in the URL. Use a name or address that the certificate lists, or add ?sslmode=verify-ca beside sslrootcert',
  ],
  [/^CERT_(?:HAS_EXPIRED|NOT_YET_VALID)$/, 'its certificate has expired or is not yet valid. Renew it'],
  [
    UNTRUSTED,
    'its certificate is not from a trusted authority. Give the authority with ?sslrootcert=FILE, or on a private network add ?sslmode=require',
  ],
  [
    /^ERR_SSL_|^EPROTO$/,
    'it has no version or cipher of TLS in common with us. Turn on TLS 1.2 there, or on a private network add ?sslmode=disable',
  ],
];

/** Explains a failed handshake by Node's error code. A connection that just breaks gives nothing, since it is an outage. */
export function tlsFault(code: string | undefined): DatabaseError | undefined {
  const [, advice] = TLS_FAULTS.find(([pattern]) => pattern.test(code ?? '')) ?? [];
  return advice === undefined
    ? undefined
    : new DatabaseError('access', `the connection could not be secured: ${advice}`);
}
