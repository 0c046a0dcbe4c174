import type { RelayError } from '../core/errors.js';

/** Holds settings as they were read, before they are checked. */
export interface SettingsSource {
  readonly value: unknown;
  /** Makes an error that says where in its file the setting at `path` is. */
  error(path: readonly PropertyKey[], message: string, nextStep: string): RelayError;
}
