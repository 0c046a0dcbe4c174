import { configError } from '../core/errors.js';
import { isFormer } from '../relay/checkpoint/destinations.js';
import { requestClaim } from '../relay/operations/operator.js';
import { confirm, describePosition, operate, type TargetFlags } from './operator.js';
import { Exit, tell } from './terminal.js';

export function claim(path: string, flags: TargetFlags & { destination: string }): Promise<number> {
  const destination = flags.destination.trim().toLowerCase();
  return operate(path, flags, async ({ home, cursors }) => {
    const chosen = (await cursors()).filter(({ state }) => isFormer(state, destination));
    if (chosen.length === 0) {
      throw configError(
        'No sink has left that destination, so there is nothing to claim.',
        'Copy the command from the halt, which "dts-relay status" shows.',
      );
    }
    for (const { partition, sink, state } of chosen)
      tell(`partition ${partition} → ${sink}: the earlier destination goes on from ${describePosition(state)}`);
    tell('A relay that still writes to the other destination halts from then on.');
    if (!(await confirm(flags))) return Exit.DONE;
    for (const { partition, sink } of chosen) await requestClaim(home, partition, sink, destination);
    tell('The next call goes on from there.');
    return Exit.DONE;
  });
}
