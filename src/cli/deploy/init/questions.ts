import { configError, RelayError } from '../../../core/errors.js';

/** There is no prompter without a terminal. */
export interface Prompter {
  ask(question: string): Promise<string>;
  say(line: string): void;
}

export interface Question<Value> {
  readonly flag: string;
  /** The prompt also says where the vendor's console shows the value. */
  readonly prompt: string;
  readonly fallback?: string | undefined;
  /** Throws for a wrong answer, without repeating it: it may be a password pasted in the wrong place. */
  readonly check: (text: string, key: string) => Value;
}

/** Takes the flag's value if there is one, and otherwise asks until the answer is usable. */
export async function answer<Value>(
  { flag, prompt, fallback, check }: Question<Value>,
  given: string | undefined,
  prompter: Prompter | undefined,
): Promise<Value> {
  if (given !== undefined) return check(given.trim(), flag);
  if (!prompter) {
    if (fallback !== undefined) return check(fallback, flag);
    throw configError(
      `${flag} is missing, and there is no terminal to ask on. It is: ${prompt}.`,
      'Add it. "dts-relay init --help" lists every flag.',
    );
  }
  for (;;) {
    const text = (await prompter.ask(`${prompt}${fallback ? ` [${fallback}]` : ''}: `)).trim();
    try {
      return check(text || (fallback ?? ''), 'That');
    } catch (error) {
      if (!(error instanceof RelayError)) throw error;
      prompter.say(`  ${error.message} ${error.nextStep}`);
    }
  }
}

export function matching(pattern: RegExp, what: string, advice: string): Question<string>['check'] {
  return (text, key) => {
    if (pattern.test(text)) return text;
    throw configError(`${key} is not ${what}.`, advice);
  };
}

export function oneOf<Name extends string>(names: readonly Name[]): Question<Name>['check'] {
  return (text, key) => {
    const name = names.find((candidate) => candidate === text.toLowerCase());
    if (name) return name;
    throw configError(`${key} is not one of the choices.`, `Use one of: ${names.join(', ')}.`);
  };
}

/** Accepts up to `max` ids of cloud resources, joined by commas. */
export function ids(prefix: string, max: number): Question<string[]>['check'] {
  return (text, key) => {
    const list = text.split(/[\s,]+/).filter(Boolean);
    const isId = (id: string): boolean => id.startsWith(`${prefix}-`) && /^[a-z]+-[a-z0-9]+$/.test(id);
    if (list.length >= 1 && list.length <= max && list.every(isId)) return list;
    throw configError(
      `${key} is not ${max === 1 ? 'one id' : `a list of up to ${max} ids`}.`,
      `Copy from the console what begins with "${prefix}-".`,
    );
  };
}
