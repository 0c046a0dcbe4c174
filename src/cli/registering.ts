// Holds the helpers with which main.ts and deploy/commands.ts declare commands.
import { Option } from 'commander';

/** Loads a command when it is used. The command returns the exit status. */
export function action<Arguments extends unknown[]>(load: () => Promise<(...args: Arguments) => Promise<number>>) {
  return async (...args: unknown[]): Promise<void> => {
    process.exitCode = await (await load())(...(args as Arguments));
  };
}

/** Runs a command that works on one sink once for each `--sink`, and returns the worst exit status. */
export function forEachSink<Flags extends { sink?: string[] }>(
  command: (path: string, flags: Flags) => Promise<number>,
): (path: string, flags: Flags) => Promise<number> {
  return async (path, flags) => {
    let status = 0;
    for (const sink of flags.sink ? [...new Set(flags.sink)].map((name) => [name]) : [undefined]) {
      status = Math.max(status, await command(path, { ...flags, sink }));
    }
    return status;
  };
}

export const start = (): Option =>
  new Option('--start <start>', "in place of the file's start; it counts on the relay's first call only");
