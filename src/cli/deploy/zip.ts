import { crc32, deflateRawSync } from 'node:zlib';

const VERSION = 20;
const UTF8_NAMES = 0x800;
const DEFLATE = 8;
/** This is 1980-01-01, the earliest date that the format has. */
const DATE = 0x21;
const MADE_ON_UNIX = 0x300;
/** The platforms run the function as another user, who must be able to read it. */
const READABLE_FILE = 0o100644 * 0x10000;

function numbers(bytes: 2 | 4, ...values: number[]): Buffer {
  const buffer = Buffer.alloc(bytes * values.length);
  for (const [index, value] of values.entries()) buffer.writeUIntLE(value, index * bytes, bytes);
  return buffer;
}

/** The same files give the same bytes, so an unchanged function is not deployed again. */
export function zip(files: Readonly<Record<string, string | Buffer>>): Buffer {
  const entries: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const path of Object.keys(files).sort()) {
    const name = Buffer.from(path);
    const content = Buffer.from(files[path] ?? '');
    const packed = deflateRawSync(content, { level: 9 });
    const header = Buffer.concat([
      numbers(2, VERSION, UTF8_NAMES, DEFLATE, 0, DATE),
      numbers(4, crc32(content), packed.length, content.length),
      numbers(2, name.length, 0),
    ]);
    const entry = Buffer.concat([numbers(4, 0x04034b50), header, name, packed]);
    entries.push(entry);
    directory.push(numbers(4, 0x02014b50), numbers(2, MADE_ON_UNIX | VERSION), header);
    directory.push(numbers(2, 0, 0, 0), numbers(4, READABLE_FILE, offset), name);
    offset += entry.length;
  }
  const listing = Buffer.concat(directory);
  const end = [
    numbers(4, 0x06054b50),
    numbers(2, 0, 0, entries.length, entries.length),
    numbers(4, listing.length, offset),
    numbers(2, 0),
  ];
  return Buffer.concat([...entries, listing, ...end]);
}
