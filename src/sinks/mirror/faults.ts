import { RelayError } from '../../core/errors.js';
import { DatabaseError, StatementTimeout } from '../../database/database.js';
import { CommitRefused } from '../../database/open-transaction.js';

/** The target is not as the mirror needs it. The change is not at fault, so it must not become a dead letter. */
export class Halt extends RelayError {
  constructor(message: string, nextStep: string) {
    super('MIRROR_HALTED', { message, nextStep });
  }
}

export function refusal(message: string, nextStep: string): RelayError {
  return new RelayError('SINK_REFUSED', { message, nextStep });
}

/** Makes the error for a target that must not be written to as it is. `skip` does not get past this. */
export function denial(message: string, nextStep: string): RelayError {
  return new RelayError('SINK_DENIED', { message, nextStep });
}

export function sinkFault(error: unknown, address: string): unknown {
  const server = `The database at ${address}`;
  if (error instanceof CommitRefused) {
    return new Halt(
      `${server} refused to commit the transaction that ends here: ${error.message}. The constraint is deferred, so any change of that transaction may be at fault.`,
      'Mend the rows in the target, or drop the constraint; the next call tries again. Or make it NOT DEFERRABLE, and the halt then names the change.',
    );
  }
  if (!(error instanceof DatabaseError)) return error;
  if (error.kind === 'data')
    return refusal(`${server} refused it: ${error.message}.`, 'Make the target table accept it.');
  if (error.kind === 'statement')
    return new Halt(`${server} refused a statement: ${error.message}.`, 'Mend the target; the next call tries again.');
  if (error instanceof StatementTimeout) {
    return new RelayError('SINK_UNAVAILABLE', {
      message: `${server} took too long: ${error.message}.`,
      nextStep:
        'Check that the database is up, and look for slow triggers or long transactions there. The mirror resumes here.',
      isTimeout: true,
    });
  }
  return error.kind === 'access'
    ? denial(`${server} turned us away: ${error.message}.`, "Check the sink's url, and the rights of its user.")
    : new RelayError('SINK_UNAVAILABLE', {
        message: `${server} is not available: ${error.message}.`,
        nextStep: "Check the sink's url and that the database is up. The mirror resumes here.",
      });
}
