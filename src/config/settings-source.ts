import type { RelayError } from '../core/errors.js';

/** Holds settings as they were read, before they are checked. */
export interface SettingsSource {
  /** The settings have their name from the job with this file name. */
  readonly job?: string;
  readonly value: unknown;
  /** Makes an error that says where in its file the setting at `path` is. */
  error(path: readonly PropertyKey[], message: string, nextStep: string): RelayError;
}
