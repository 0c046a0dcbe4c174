import { type Position, SqlError } from '../expression/index.js';

export type Place = Position;

/** Reports an error in a job, with a next step. Its `reason` is a whole sentence. */
export class JobFault extends SqlError {
  constructor(
    place: Place,
    message: string,
    readonly nextStep: string,
  ) {
    super(message, place);
  }
}

/** Returns the part of a name that is safe to repeat. A misplaced quote can join a password to it. */
export function shown(name: string): string {
  return /^[\p{L}\p{N}_.$-]{0,80}/u.exec(name)?.[0] ?? '';
}
