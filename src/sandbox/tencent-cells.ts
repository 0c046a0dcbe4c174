import { tencent } from '#proto/tencent.generated.js';
import type { LoggedCell, SourceColumn } from './events.js';
import { type Declaration, readDeclaration, textEncoder } from './mysql-source.js';

const { DataType } = tencent;
type Data = tencent.Data.$Properties;

const ABSENT: Data = { dataType: DataType.NA };
/** The type NIL is zero, so Protobuf does not write it. */
const NULL: Data = {};

export function tencentCellWriter(column: SourceColumn): (cell: LoggedCell) => Data {
  const declaration = readDeclaration(column);
  const writeValue = valueWriter(declaration);
  return (cell) => {
    if (Buffer.isBuffer(cell)) return { dataType: DataType.STRING, charset: declaration.charsetOfBytes, bv: cell };
    return cell === undefined ? ABSENT : cell === null ? NULL : writeValue(String(cell));
  };
}

function valueWriter(declaration: Declaration): (text: string) => Data {
  switch (declaration.type) {
    case 'integer':
    case 'bigint':
    case 'year': {
      const dataType = integerType(declaration);
      return (sv) => ({ dataType, sv });
    }
    case 'bit':
      return (text) => ({ dataType: DataType.INT64, sv: BigInt.asIntN(64, BigInt(text)).toString() });
    case 'decimal':
      return (sv) => ({ dataType: DataType.DECIMAL, sv });
    case 'float':
      return (text) => ({ dataType: DataType.FLOAT32, sv: floatText(Number(text)) });
    case 'double':
      return (text) => ({ dataType: DataType.FLOAT64, sv: floatText(Number(text)) });
    case 'json':
      return (text) => ({ dataType: DataType.BYTES, bv: Buffer.from(text) });
    case 'binary':
    case 'geometry':
      return (text) => ({ dataType: DataType.BYTES, bv: Buffer.from(text, 'base64') });
    case 'date':
    case 'time':
    case 'datetime':
    case 'timestamp':
      return (text) => ({
        dataType: DataType.STRING,
        charset: 'utf8',
        bv: Buffer.from(text.replace('T', ' ').replace('Z', ' +00:00')),
      });
    default: {
      const { charset } = declaration;
      const encode = textEncoder(charset);
      return (text) => ({ dataType: DataType.STRING, charset, bv: encode(text) });
    }
  }
}

function integerType({ type, name, isUnsigned }: Declaration): tencent.DataType {
  if (type !== 'integer') return isUnsigned ? DataType.UINT64 : DataType.INT64;
  if (/^(?:tinyint|bool)/.test(name)) return isUnsigned ? DataType.UINT8 : DataType.INT8;
  if (name === 'smallint') return isUnsigned ? DataType.UINT16 : DataType.INT16;
  return isUnsigned ? DataType.UINT32 : DataType.INT32;
}

/** The vendor writes small and large magnitudes like `1.5e+06`. */
function floatText(value: number): string {
  const isPlain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return isPlain ? String(value) : value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
}
