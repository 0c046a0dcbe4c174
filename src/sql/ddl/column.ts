import type { TableName } from '../../core/change.js';
import type { TokenCursor } from '../tokens.js';
import { acceptCheck, readReferences } from './constraints.js';
import { asBytes, readDataType } from './data-type.js';
import { readDefault } from './default-value.js';
import { readColumnName } from './names.js';
import { acceptCharset } from './options.js';
import type { ColumnDefinition, DefaultValue, TableParts } from './tree.js';

/** These are types whose values we do not know, though we know their names. */
const OTHER_TYPES = ['uuid', 'inet4', 'inet6', 'vector'];
const CHARSET_WORDS: Readonly<Record<string, string>> = { ASCII: 'latin1', UNICODE: 'ucs2', BYTE: 'binary' };

/** Reads as far as it knows the words. The keys and checks that the column declares go to `parts`. */
export function readColumn(tokens: TokenCursor, table: TableName, parts: TableParts): ColumnDefinition {
  const name = readColumnName(tokens);
  const isReal = tokens.sees('REAL') || undefined;
  let charset = tokens.seesAny('NATIONAL', 'NCHAR', 'NVARCHAR') ? 'utf8' : undefined;
  let isCounter = tokens.sees('SERIAL') || undefined;
  const dataType = readDataType(tokens);
  if (dataType.type === 'unknown' && !OTHER_TYPES.includes(dataType.name)) tokens.refuse();

  let isNotNull = false;
  let isNull: true | undefined;
  let formula: string[] | undefined;
  const defaults: DefaultValue[] = [];
  for (;;) {
    const named = acceptCharset(tokens);
    if (named) charset = named.charset ?? charset;
    else if (tokens.seesAny('ASCII', 'UNICODE', 'BYTE')) charset = CHARSET_WORDS[tokens.take().text.toUpperCase()];
    else if (tokens.accept('NOT', 'NULL')) isNotNull = true;
    else if (tokens.accept('NULL')) isNull = true;
    else if (tokens.accept('DEFAULT')) defaults.push(readDefault(tokens));
    else if (tokens.accept('AUTO_INCREMENT') || tokens.accept('SERIAL', 'DEFAULT', 'VALUE')) isCounter = true;
    else if (tokens.accept('GENERATED', 'ALWAYS', 'AS') || tokens.accept('AS')) formula = readFormula(tokens);
    else if (tokens.accept('UNIQUE', 'KEY') || tokens.accept('UNIQUE')) parts.uniqueColumns.push(name);
    else if (acceptCheck(tokens)) parts.addsRule = true;
    else if (tokens.accept('PRIMARY', 'KEY') || tokens.accept('KEY')) {
      isNotNull = true;
      parts.uniqueColumns.push(name);
      parts.key = [name];
    } else if (tokens.sees('REFERENCES')) {
      // MariaDB and MySQL 9 make a foreign key of this. Older servers read it and do nothing.
      parts.foreignKeys.push({ ...readReferences(tokens, table, [name]), isUncertain: true });
      parts.addsRule = true;
    } else if (!acceptHarmless(tokens)) break;
  }

  // The servers do not agree on which of two contrary attributes counts.
  const isUntold = isCounter || formula || (isNull && isNotNull) || defaults.length > 1;
  return {
    name,
    dataType: charset === 'binary' ? asBytes(dataType) : dataType,
    isReal,
    isNotNull,
    isNull,
    default: isUntold ? { kind: 'computed' } : defaults[0],
    isCounter,
    formula,
    charset,
  };
}

function readFormula(tokens: TokenCursor): string[] {
  return tokens
    .group()
    .ahead()
    .map(({ kind, text }) => (kind === 'string' ? `'${text}` : text.toLowerCase()));
}

/** Reads an attribute that leaves every stored value as it is. */
function acceptHarmless(tokens: TokenCursor): boolean {
  if (tokens.accept('COMMENT')) tokens.string();
  else if (tokens.accept('AFTER')) readColumnName(tokens);
  else if (tokens.accept('ON', 'UPDATE')) readDefault(tokens);
  else if (tokens.accept('COLUMN_FORMAT')) tokens.expectAny('FIXED', 'DYNAMIC', 'DEFAULT', 'COMPRESSED');
  else if (tokens.accept('STORAGE')) tokens.expectAny('DISK', 'MEMORY', 'DEFAULT');
  else if (tokens.acceptAny('SRID', 'REF_SYSTEM_ID', 'ENGINE_ATTRIBUTE', 'SECONDARY_ENGINE_ATTRIBUTE')) {
    tokens.accept('=');
    tokens.name();
  } else if (tokens.accept('COMPRESSED', '=')) tokens.name();
  else {
    const words = ['FIRST', 'BINARY', 'VISIBLE', 'INVISIBLE', 'VIRTUAL', 'STORED', 'PERSISTENT', 'COMPRESSED'];
    return (
      tokens.accept('NOT', 'SECONDARY') ||
      tokens.accept('WITHOUT', 'SYSTEM', 'VERSIONING') ||
      tokens.acceptAny(...words) !== undefined
    );
  }
  return true;
}
