import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Document, isScalar, parseDocument, visit } from 'yaml';

/** This file runs from src/ under test, and from dist/src/ otherwise. */
export const PACKAGE_ROOT = fileURLToPath(
  new URL(import.meta.url.endsWith('.ts') ? '../../..' : '../../../..', import.meta.url),
);

export const compiled = (path: string): string => join(PACKAGE_ROOT, 'dist', path);

/** The platforms' tools read YAML 1.1, in which more words need quotes than in YAML 1.2. */
export const YAML_OPTIONS = { compat: 'yaml-1.1' } as const;

/**
 * Reads a file of infra/, and replaces each value `$key` that `values` has. An undefined one removes its setting.
 * Values go into the parsed tree, never into its text, so they cannot become YAML.
 */
export function fillTemplate(path: string, values: Readonly<Record<string, unknown>> = {}): Document {
  const document: Document = parseDocument(readFileSync(join(PACKAGE_ROOT, 'infra', path), 'utf8'), YAML_OPTIONS);
  const keyOf = (node: unknown): string | undefined => {
    const key = isScalar(node) && typeof node.value === 'string' ? /^\$(\w+)$/.exec(node.value)?.[1] : undefined;
    return key !== undefined && Object.hasOwn(values, key) ? key : undefined;
  };
  visit(document, {
    Pair(_, pair) {
      const key = keyOf(pair.value);
      if (key === undefined) return undefined;
      if (values[key] === undefined) return visit.REMOVE;
      pair.value = document.createNode(values[key], { aliasDuplicateObjects: false });
      return visit.SKIP;
    },
  });
  return document;
}

export function yamlText(document: Document): string {
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
