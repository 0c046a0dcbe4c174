/** This maps each path that `sslrootcert` gives to its PEM text. The build of a function replaces this module. */
export const BUNDLED_CERTIFICATES: ReadonlyMap<string, string> = new Map();
