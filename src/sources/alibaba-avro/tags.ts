// A record's tags. Any of them may be absent, and one about the source's session counts as absent if it cannot be read.
import type { StatementSettings } from '../../core/change.js';
import { MAX_KEY_INFO_BYTES, mebibytes } from '../../core/limits.js';
import { Malformed } from '../faults.js';
import type { AvroReader } from './avro-reader.js';
import { readSqlMode } from './sql-modes.js';

/** MySQL's OPTION_NO_FOREIGN_KEY_CHECKS, in `Q_FLAGS2_CODE`. */
const NO_FOREIGN_KEY_CHECKS = 1 << 26;
const MAX_UINT32 = 0xffffffff;
const DIGIT_ZERO = 0x30;

export interface Tags {
  keyInfo: string | undefined;
  logicalDatabase: string | undefined;
  logicalTable: string | undefined;
  serverId: number | undefined;
  /** On BEGIN and DDL only. */
  skipsForeignKeys: boolean | undefined;
  sqlMode: string | undefined;
  lowerCaseTableNames: string | undefined;
  gtid: string | undefined;
}

/** Fills in an object of the caller's, which spares each record an allocation. */
export function readTags(avro: AvroReader, tags: Tags, isDdl: boolean): void {
  for (let left = avro.block(); left > 0; left = left - 1 || avro.block()) {
    const tag = avro.name();
    if (tag === 'pk_uk_info') tags.keyInfo = avro.name();
    else if (tag === 'server_id') tags.serverId = readUint32(avro) || undefined;
    else if (tag === 'l_db_name') tags.logicalDatabase = avro.name();
    else if (tag === 'l_tb_name') tags.logicalTable = avro.name();
    else if (tag === 'Q_FLAGS2_CODE') tags.skipsForeignKeys = skipsForeignKeys(readUint32(avro));
    else if (tag === 'GTID') tags.gtid = avro.lenientUtf8(avro.skipBytes()) || undefined;
    else if (isDdl && tag === 'Q_SQL_MODE_CODE') tags.sqlMode = avro.ascii();
    else if (isDdl && tag === 'lowerCaseTableNames') tags.lowerCaseTableNames = avro.ascii();
    else avro.skipBytes();
  }
  if (tags.keyInfo && tags.keyInfo.length > MAX_KEY_INFO_BYTES)
    throw new Malformed(`its list of keys is larger than ${mebibytes(MAX_KEY_INFO_BYTES)}`);
}

export function settingsOf(tags: Tags, serverVersion: string): StatementSettings | undefined {
  const sqlMode = tags.sqlMode === undefined ? undefined : readSqlMode(tags.sqlMode, serverVersion);
  const foldsTableNames = readFolding(tags.lowerCaseTableNames ?? '');
  return sqlMode === undefined && foldsTableNames === undefined ? undefined : { sqlMode, foldsTableNames };
}

/** Real records say `true`. The server's own variable is 0, 1 or 2. */
function readFolding(text: string): boolean | undefined {
  if (/^(?:true|1|2)$/i.test(text)) return true;
  return /^(?:false|0)$/i.test(text) ? false : undefined;
}

/** Reads decimal text without making a string of it. Gives nothing for other text. */
function readUint32(avro: AvroReader): number | undefined {
  let value: number | undefined;
  for (let at = avro.skipBytes(); at < avro.position; at++) {
    const digit = (avro.buffer[at] as number) - DIGIT_ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = (value ?? 0) * 10 + digit;
  }
  return value !== undefined && value <= MAX_UINT32 ? value : undefined;
}

function skipsForeignKeys(flags: number | undefined): boolean | undefined {
  return flags === undefined ? undefined : (flags & NO_FOREIGN_KEY_CHECKS) !== 0;
}
