import { tencent } from '#proto/tencent.generated.js';
import { crc32c } from '../../../src/kernel/checksum.js';
import { changeOf } from './change.mjs';

const { DataType, MessageType } = tencent;
const OPERATIONS = ['insert', 'update', 'delete'];
const fragments = [];

function cellOf({ dataType, sv, bv }, type) {
  if (dataType === DataType.NIL) return null;
  if (dataType === DataType.INT32) return Number(sv);
  if (dataType === DataType.INT64 || dataType === DataType.DECIMAL) return sv;
  if (dataType !== DataType.STRING) throw new Error(`No reader for type ${dataType}`);
  const text = bv.toString();
  const isTime = type.startsWith('datetime') || type.startsWith('timestamp');
  return isTime ? text.replace(' ', 'T').replace(' +00:00', 'Z') : text;
}

function rowOf(columns, types, cells) {
  if (cells.length === 0) return null;
  const row = {};
  for (let at = 0; at < columns.length; at++) row[columns[at].name] = cellOf(cells[at], types[at]);
  return row;
}

export function readTencent({ value, offset }, partition, changes) {
  const envelope = tencent.Envelope.decode(value);
  fragments.push(envelope.data);
  if (envelope.index < envelope.total - 1) return;
  const data = fragments.length === 1 ? fragments.pop() : Buffer.concat(fragments.splice(0));
  const checksum = crc32c(data);
  let index = 0;
  for (const { header, event } of tencent.Entries.decode(data).items) {
    if (header.messageType !== MessageType.DML) continue;
    const { dmlEventType, columns, rows } = event.dmlEvent;
    const types = columns.map(({ originalType }) => originalType.toString());
    const keyNames = columns.filter(({ isKey }) => isKey).map(({ name }) => name);
    const source = {
      format: 'tencent-protobuf',
      partition,
      offset: Number(offset),
      transaction: header.gtid,
      position: `${header.fileName}:${header.position}`,
    };
    for (const { oldColumns, newColumns } of rows) {
      changes.push(
        changeOf({
          op: OPERATIONS[dmlEventType],
          database: header.schemaName,
          table: header.tableName,
          keyNames,
          before: rowOf(columns, types, oldColumns),
          after: rowOf(columns, types, newColumns),
          time: header.timestamp,
          index: index++,
          checksum,
          source,
        }),
      );
    }
  }
}
