// What main.ts and deploy/commands.ts both declare commands with.
import { Option } from 'commander';

/** Each command is loaded on use, and returns the exit status. */
export function action<Arguments extends unknown[]>(load: () => Promise<(...args: Arguments) => Promise<number>>) {
  return async (...args: unknown[]): Promise<void> => {
    process.exitCode = await (await load())(...(args as Arguments));
  };
}

export const start = (): Option =>
  new Option('--start <start>', "in place of the file's start; it counts on the relay's first call only");
