import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Document, isCollection, isMap, isNode, isScalar, parseDocument } from 'yaml';
import { configError, type RelayError, reasonOf } from '../core/errors.js';
import { MAX_CONFIG_BYTES, mebibytes } from '../core/limits.js';
import { checkText, checkTree, QUOTE } from './yaml-limits.js';

export async function readText(path: string): Promise<string> {
  try {
    // The file is streamed with a limit, because the size of a pipe cannot be known in advance.
    const bytes = await buffer(createReadStream(path, { end: MAX_CONFIG_BYTES }));
    if (bytes.length > MAX_CONFIG_BYTES) throw new Error(`it is larger than ${mebibytes(MAX_CONFIG_BYTES)}`);
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw configError(
      `Cannot read ${path}: ${reasonOf(error)}.`,
      'Check the path, and that the file is saved as UTF-8.',
    );
  }
}

/** The parser's own messages are not used, because they can quote passwords from the file. */
const SYNTAX_FAULTS: Readonly<Record<string, readonly [string, string]>> = {
  TAB_AS_INDENT: ['A tab is used for indentation', 'Indent with spaces.'],
  DUPLICATE_KEY: ['A key appears twice', 'Remove one of them.'],
  MULTIPLE_DOCS: ['A second document begins', 'Remove the "---" line.'],
  TAG_RESOLVE_FAILED: ['A value begins with "!", which YAML reads as a tag', QUOTE],
};

/**
 * A web page or a Chinese keyboard can produce these. They look right, so they are reported before a line's other
 * errors.
 */
const LOOKALIKES: readonly (readonly [RegExp, string, string])[] = [
  [/^ *(?:- *|[\w.-]+:)?[\u00a0\u3000]/, 'This line has a no-break or full-width space.', 'Type a plain space.'],
  [/^ *[\w.-]+ ?：/, 'This line has a full-width colon.', 'Type ":" and a space.'],
  [/^```/, 'This line is a Markdown fence.', 'Remove it.'],
];

/** Reads a YAML file with every scalar as text, and can say where in the file a setting is. */
export class YamlFile {
  readonly value: unknown;
  private readonly document: Document;
  private readonly text: string;

  constructor(
    private readonly name: string,
    source: string,
  ) {
    const text = source.replace(/\r\n?/g, '\n');
    this.text = text;
    const options = {
      schema: 'failsafe',
      merge: true,
      prettyErrors: false,
      logLevel: 'error',
    } as const;
    const errorAt = this.errorAt.bind(this);
    checkText(text, errorAt);
    this.document = parseDocument(text, options);
    const [fault] = [...this.document.errors, ...this.document.warnings];
    if (fault) {
      const [message, nextStep] = SYNTAX_FAULTS[fault.code] ?? [
        `This is not valid YAML (${fault.code.toLowerCase().replaceAll('_', ' ')})`,
        `Check the indentation, and that a space follows each key's colon. ${QUOTE}`,
      ];
      throw this.errorAt(fault.pos[0], `${message}.`, nextStep);
    }
    checkTree(this.document.contents, errorAt);
    try {
      this.value = this.document.toJS({ maxAliasCount: -1 });
    } catch {
      throw this.errorAt(
        Math.max(text.indexOf('<<'), 0),
        'A "<<" is given something other than a group.',
        'Give it the alias of a group.',
      );
    }
  }

  /** Points at the setting. If it is missing, it points at the nearest group that should contain it. */
  error(path: readonly PropertyKey[], message: string, nextStep: string): RelayError {
    let node: unknown = this.document.contents;
    let position = 0;
    for (const part of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === part) : undefined;
      node = isCollection(node) ? node.get(part, true) : undefined;
      const found = pair?.key ?? node;
      if (isNode(found)) position = found.range?.[0] ?? position;
    }
    return this.errorAt(position, message, nextStep);
  }

  private errorAt(position: number, message: string, nextStep: string): RelayError {
    const before = this.text.slice(0, position).split('\n');
    const [line, col] = [before.length, (before.at(-1) as string).length + 1];
    const content = this.text.split('\n')[line - 1] ?? '';
    const [, cause = message, advice = nextStep] = LOOKALIKES.find(([pattern]) => pattern.test(content)) ?? [];
    return configError(`${this.name}, line ${line}, column ${col}: ${cause}`, advice);
  }
}
