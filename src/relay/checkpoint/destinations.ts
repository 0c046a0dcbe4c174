// Two relays with the same name, state and sink name share that sink's cursors, so each destination would get only a
// part of the stream. We detect this when a destination returns after another one has taken changes.
import { RelayError } from '../../core/errors.js';
import type { Route } from '../relay.js';
import type { SinkState } from './documents.js';

const MAX_FORMER = 8;

export function isFormer({ formerDestinations = [] }: SinkState, destination: string | undefined): boolean {
  return destination !== undefined && formerDestinations.includes(destination);
}

/** Returns the fields to store once the cursor belongs to this destination. */
export function givenTo(state: SinkState, destination: string | undefined): SinkState {
  if (destination === undefined || destination === state.destination) return {};
  const former = [...(state.formerDestinations ?? []), state.destination ?? destination];
  const others = former.filter((other) => other !== destination).slice(-MAX_FORMER);
  return { destination, formerDestinations: others.length > 0 ? others : undefined };
}

export function changedBack({ name, destination }: Route): RelayError {
  return new RelayError('DESTINATION_CHANGED_BACK', {
    message: `Sink "${name}" is back at a destination that it had left, and another destination has taken changes since. Two relays may be sharing one name and state, and then each gets only a part of the stream.`,
    nextStep: `If there are two, give one of them another name. If the sink has really moved back, run "dts-relay claim --destination ${destination}". Unless it is a mirror, it then lacks what the other destination took, until you seek back.`,
  });
}
