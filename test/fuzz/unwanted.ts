import assert from 'node:assert/strict';
import { kafkaRecord } from '../sources/records.js';
import { refusal } from './target.js';

/**
 * Reads a message again for a relay that wants none of its tables. `wanted` are the changes that it gave before; if it
 * was refused then, it may pass now, since its values are not read.
 */
export function judgeUnwanted(format, value: Buffer, wanted?, bookmark?): void {
  let changes;
  try {
    changes = format.createDecoder(3, bookmark, () => false).read(kafkaRecord(value))?.changes ?? [];
  } catch (error) {
    if (wanted) throw error;
    refusal(error, 'MESSAGE_UNDECODABLE', 'MESSAGE_LOST');
    return;
  }
  const contentOf = ({ op, table, sql, origin, index, row, before, after }) => [
    op,
    table?.name ?? table,
    sql,
    // A row that nobody gets has no id, which is all that the checksum is for.
    op === 'ddl' ? origin : { ...origin, checksum: 0 },
    index,
    row,
    before,
    after,
  ];
  // From the last, so that no row relies on the reading of the one before.
  const contents = changes.toReversed().map(contentOf);
  if (wanted)
    assert.deepEqual(contents, wanted.toReversed().map(contentOf), 'rows that are not wanted read differently');
}
