import type { TokenCursor } from '../tokens.js';
import type { TableParts } from './tree.js';

/** Each takes one value, and none changes a row. The last few are Tencent's and Alibaba's. */
const HARMLESS_OPTIONS =
  `AUTOEXTEND_SIZE AUTO_INCREMENT AVG_ROW_LENGTH CHECKSUM TABLE_CHECKSUM COMPRESSION CONNECTION DELAY_KEY_WRITE ENCRYPTION
  ENCRYPTED ENCRYPTION_KEY_ID ENGINE_ATTRIBUTE IETF_QUOTES INSERT_METHOD KEY_BLOCK_SIZE MAX_ROWS MIN_ROWS PACK_KEYS
  PAGE_CHECKSUM PAGE_COMPRESSED PAGE_COMPRESSION_LEVEL PASSWORD ROW_FORMAT SECONDARY_ENGINE SECONDARY_ENGINE_ATTRIBUTE
  STATS_AUTO_RECALC STATS_PERSISTENT STATS_SAMPLE_PAGES STORAGE TABLESPACE TRANSACTIONAL
  SHARDKEY TABLEGROUP LOCALITY`.split(/\s+/);

/** These are the engines that store the rows which they are given, and no others. */
export const STORING_ENGINES = 'innodb myisam aria memory heap archive xengine rocksdb tokudb ndb ndbcluster'.split(
  ' ',
);

/** Reads one table option, if one comes next. */
export function acceptTableOption(tokens: TokenCursor, parts: TableParts): boolean {
  const hasDefault = tokens.accept('DEFAULT');
  const named = acceptCharset(tokens);
  if (named) {
    parts.charset = named.charset ?? parts.charset;
  } else if (hasDefault) {
    tokens.refuse();
  } else if (tokens.accept('ENGINE')) {
    parts.engine = readValue(tokens).toLowerCase();
    if (!STORING_ENGINES.includes(parts.engine)) tokens.refuse();
  } else if (tokens.accept('COMMENT') || tokens.accept('DATA', 'DIRECTORY') || tokens.accept('INDEX', 'DIRECTORY')) {
    tokens.accept('=');
    tokens.string();
  } else if (tokens.accept('UNION')) {
    // With a list, a MERGE table would show the rows of other tables.
    tokens.accept('=');
    if (tokens.group().next) tokens.refuse();
  } else if (tokens.acceptAny(...HARMLESS_OPTIONS)) {
    readValue(tokens);
  } else {
    return false;
  }
  return true;
}

/** Reads a clause that names a charset or a collation. Some collations go with whichever charset applies. */
export function acceptCharset(tokens: TokenCursor): { readonly charset?: string } | undefined {
  const isCollation = tokens.accept('COLLATE');
  if (!isCollation && !tokens.accept('CHARACTER', 'SET') && !tokens.accept('CHAR', 'SET') && !tokens.accept('CHARSET'))
    return undefined;
  const name = readValue(tokens).toLowerCase().replace(/_.*/s, '');
  return isCollation && /^(?:default|uca\d+)$/.test(name) ? {} : { charset: name };
}

function readValue(tokens: TokenCursor): string {
  tokens.accept('=');
  return tokens.name();
}
