import type * as z from 'zod';
import { checkedText, list, text } from '../../core/fields.js';
import { writtenOut } from '../../core/url-secrets.js';
import { outputFields } from '../output-fields.js';
import { parseTableName } from './table-name.js';
import { parseJdbcUrl, passwordsIn } from './url.js';
import { parseZone } from './zones.js';

export const fields = {
  url: checkedText(parseJdbcUrl),
  username: text.optional(),
  password: text.optional(),
  table: checkedText((name, key) => parseTableName(name, 'mysql', key)),
  key: list(text).optional(),
  localTimeZone: checkedText(parseZone).optional(),
  truncate: outputFields.truncate,
};

export type JdbcOptions = z.output<z.ZodObject<typeof fields>>;

export function secrets({ url, password }: JdbcOptions): Record<string, string | undefined> {
  return { password, url: writtenOut(passwordsIn(url)) };
}
