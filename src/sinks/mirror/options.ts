import * as z from 'zod';
import { checkedText, choice, flag, list, passing, text } from '../../core/fields.js';
import { parseTablePattern } from '../../core/table-pattern.js';
import { type Engine, parseDatabaseUrl, passwordOf } from '../../database/url.js';
import { parseInto, parseZone } from './option-values.js';

const keysByTable = z
  .record(z.string(), list(text))
  .superRefine(passing((keys, key) => Object.keys(keys).map((pattern) => parseTablePattern(pattern, key))));

export function mirrorFields(engine: Engine) {
  return {
    url: checkedText((url, key) => parseDatabaseUrl(engine, url, key)),
    into: checkedText(parseInto).optional(),
    mode: choice(['mirror', 'history']).optional(),
    deletes: choice(['hard', 'soft', 'ignore']).optional(),
    key: z.union([list(text), keysByTable]).optional(),
    drift: choice(['halt', 'accept']).optional(),
    drops: choice(['follow', 'keep']).optional(),
    partialRows: choice(['halt', 'skip']).optional(),
    triggers: choice(['refuse', 'accept']).optional(),
    cascades: choice(['prove', 'follow']).optional(),
    lowerCaseTableNames: flag.optional(),
    sourceTimeZone: checkedText(parseZone).optional(),
    cursorSchema: text.optional(),
  };
}

export const mysqlFields = { ...mirrorFields('mysql'), sameServerId: choice(['refuse', 'accept']).optional() };

export const postgresFields = {
  ...mirrorFields('postgres'),
  zeroDates: choice(['halt', 'null', 'epoch', '-infinity']).optional(),
  nulCharacters: choice(['halt', 'remove', 'replace']).optional(),
};

export type MirrorOptions = z.output<z.ZodObject<typeof postgresFields & typeof mysqlFields>>;

export function secrets({ url }: Pick<MirrorOptions, 'url'>): Record<string, string | undefined> {
  return { url: passwordOf(url) };
}
