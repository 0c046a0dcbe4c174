import { tencent } from '#proto/tencent.generated.js';
import type { Cell, Column, ColumnType } from '../../core/change.js';
import { isBinaryCharset, isUtf8Charset } from '../charsets.js';
import { Malformed } from '../faults.js';
import type { RareCells } from '../row-reader.js';
import { bitCell, cellOfText } from '../values.js';
import { type ProtoReader, tag, Wire } from './proto-reader.js';

const { NIL, NA, STRING, BYTES } = tencent.DataType;
const DATA_TYPE = tag(1, Wire.VARINT);
const CHARSET = tag(2, Wire.BYTES);
const DIGITS = tag(3, Wire.BYTES);
const CONTENT = tag(4, Wire.BYTES);

/** protobufjs hands back slices of the Buffer that it read, and a plain empty array for an absent field. */
export function bytesOf(field: Uint8Array | null | undefined): Buffer {
  return Buffer.isBuffer(field) ? field : Buffer.from(field ?? []);
}

/** The index is a `DataType`. It gives the type of a column whose declaration we do not know. */
const CARRIED_TYPES: readonly (ColumnType | undefined)[] = [
  undefined,
  ...(['integer', 'integer', 'integer', 'bigint'] as const),
  ...(['integer', 'integer', 'integer', 'bigint'] as const),
  ...(['float', 'double', 'binary', 'decimal', 'text'] as const),
];

/** Reads rare `Data` messages. `dataType` says which field holds the value, and the column's type says what it means. */
export class CellReader implements RareCells<Column> {
  shown: ColumnType | undefined;

  constructor(private readonly reader: ProtoReader) {}

  get end(): number {
    return this.reader.position;
  }

  read(column: Column, start: number): Cell {
    const { reader } = this;
    reader.position = start;
    const end = reader.enter();
    let dataType: number = NIL;
    let charset = '';
    let digitsFrom = 0;
    let digitsTo = 0;
    let from = 0;
    let to = 0;
    for (let field = reader.next(end); field !== 0; field = reader.next(end)) {
      if (field === DATA_TYPE) dataType = reader.int32Value();
      else if (field === CHARSET) charset = reader.utf8(reader.skipBytes());
      else if (field === DIGITS) {
        digitsFrom = reader.skipBytes();
        digitsTo = reader.position;
      } else if (field === CONTENT) {
        from = reader.skipBytes();
        to = reader.position;
      } else reader.skipField(field);
    }

    this.shown = undefined;
    if (dataType === NIL) return null;
    if (dataType === NA) return undefined;
    const type = typeOfCell(dataType, charset, column);
    this.shown = type;
    if (dataType !== STRING && dataType !== BYTES) return cellOfText(reader.utf8(digitsFrom, digitsTo), type);
    if (type === 'text' || type === 'json') {
      const isUtf8 = isUtf8Charset(charset) || /^(?:$|binary$|ascii)/i.test(charset);
      return isUtf8 ? reader.utf8(from, to) : reader.textIn(charset, from, to);
    }
    if (type === 'binary' || type === 'geometry') return reader.buffer.toString('base64', from, to);
    return type === 'bit' ? bitCell(reader.buffer.subarray(from, to)) : cellOfText(reader.latin1(from, to), type);
  }
}

function typeOfCell(dataType: number, charset: string, column: Column): ColumnType {
  const carried = CARRIED_TYPES[dataType];
  if (!carried) throw new Malformed(`a value has the unknown data type ${dataType}`);
  const type = column.type === 'unknown' ? carried : column.type;
  // CHAR with the binary charset is BINARY. A TEXT sent as BYTES is still text, and so are an ENUM's labels.
  const isRaw = type === 'text' && dataType === STRING && isBinaryCharset(charset);
  return isRaw && !/^(?:enum|set)/i.test(column.declared ?? '') ? 'binary' : type;
}
