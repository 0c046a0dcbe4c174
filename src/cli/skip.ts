import { configError } from '../core/errors.js';
import type { SinkState } from '../relay/checkpoint/documents.js';
import { readSkipped } from '../relay/checkpoint/skipped.js';
import { requestMove } from '../relay/operations/operator.js';
import { previewSkip } from './change-preview.js';
import { confirm, describeOffset, describePosition, operate, type TargetFlags } from './operator.js';
import { Exit, tell } from './terminal.js';

/** These halts are caused by one message. A skip would not get past any other halt. */
const SKIPPABLE = new Set(['MESSAGE_UNDECODABLE', 'SINK_REFUSED', 'MIRROR_HALTED', 'TRANSFORM_FAILED']);

export function skip(path: string, flags: TargetFlags & { message?: boolean }): Promise<number> {
  return operate(path, flags, async ({ plan, home, cursors }) => {
    const halted = (await cursors()).filter(
      ({ state }) => state.position?.cursor && SKIPPABLE.has(state.problem?.code ?? ''),
    );
    if (halted.length === 0) {
      throw configError(
        'No sink has halted at a message, so there is nothing to skip.',
        'To move a cursor, use "dts-relay seek".',
      );
    }
    const whatOf = ({ problem }: SinkState): 'message' | 'change' | 'nothing' =>
      flags.message ? 'message' : problem?.keepsChange ? 'nothing' : 'change';
    // Rows are for the eyes of a person who is about to answer. A job that runs with --yes may log its terminal.
    const showsRows = !flags.yes && process.stdin.isTTY && process.stderr.isTTY;
    const previews = halted.map((cursor) => {
      const what = whatOf(cursor.state);
      return showsRows && what !== 'nothing' ? previewSkip(plan, cursor, what) : [];
    });
    for (const [i, { partition, sink, state }] of halted.entries()) {
      const what = whatOf(state);
      const effect = what === 'nothing' ? 'accepts the table as it is, and goes on' : `gives up the ${what}`;
      tell(
        `partition ${partition} → ${sink}: ${effect} at ${state.haltedAt ? describeOffset(state.haltedAt) : describePosition(state)}\n  ${state.problem?.message}`,
      );
      // `tell` would complete a value that looks like a command.
      for (const line of (await previews[i]) ?? []) process.stderr.write(`  ${line}\n`);
    }
    if (!(await confirm(flags))) return Exit.DONE;
    for (const { partition, sink, state } of halted) {
      const { offset = 0, index = 0 } = state.position?.cursor ?? {};
      const { epoch } = state.position ?? {};
      await requestMove(home, partition, [sink], { skip: whatOf(state), offset, index, epoch, at: state.haltedAt });
    }
    const isSaved = halted.some(({ state }) => whatOf(state) !== 'nothing');
    tell(
      isSaved
        ? 'The next call saves the message, for "dts-relay skipped" to print, and goes on after it.'
        : 'The next call goes on.',
    );
    return Exit.DONE;
  });
}

export function skipped(path: string, flags: TargetFlags): Promise<number> {
  return operate(path, flags, async ({ home, cursors }) => {
    const messages = (await cursors()).flatMap(({ partition, state }) =>
      (state.skipped ?? []).map((message) => ({ partition, ...message })),
    );
    const distinct = new Map(messages.map((message) => [JSON.stringify(message), message]));
    for (const message of [...distinct.values()].sort((a, b) => a.partition - b.partition || a.offset - b.offset)) {
      process.stdout.write(await readSkipped(home, message.partition, message));
    }
    return Exit.DONE;
  });
}
