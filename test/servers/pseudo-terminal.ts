import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { shellWord } from '../../src/core/commands.js';
import { ROOT } from '../support/cli.js';

/** Runs the compiled command on a pseudo-terminal, which util-linux's `script` makes. `redirection` is for its shell. */
export function onTerminal(args, env = {}, redirection = '') {
  const words = [process.execPath, join(ROOT, 'dist/src/cli/main.js'), ...args].map(shellWord).join(' ');
  const child = spawn('script', ['-qefc', `exec ${words} ${redirection}`, '/dev/null'], {
    env: { ...process.env, SHELL: '/bin/sh', ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const terminal = {
    screen: '',
    type: (text) => child.stdin.write(text),
    shows: (text) => vi.waitFor(() => expect(terminal.screen).toMatch(text), 40_000),
    ended: once(child, 'close').then(([status]) => status),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    terminal.screen += text;
  });
  return terminal;
}
