import { readFile } from 'node:fs/promises';

const [NEWLINE, COMMA, QUOTE] = Buffer.from('\n,"');
const [BATCH_START, BATCH_END] = [Buffer.from('{"changes":['), Buffer.from(']}')];
const ID_AT = '{"id":"'.length;

interface Expected {
  readonly number: number;
  readonly start: number;
  readonly end: number;
  /** This is the number of the row's previous change. The stream changes no key. */
  readonly previous: number | undefined;
}

export interface ExpectedRows {
  readonly lines: Buffer;
  readonly byId: ReadonlyMap<string, Expected>;
}

export async function readExpectedRows(path: string): Promise<ExpectedRows> {
  const lines = await readFile(path);
  const byId = new Map<string, Expected>();
  const lastOfRow = new Map<string, number>();
  for (let start = 0, number = 0; start < lines.length; number++) {
    const end = lines.indexOf(NEWLINE, start);
    const { id, table, key } = JSON.parse(lines.toString('utf8', start, end));
    const row = JSON.stringify([table, key]);
    byId.set(id, { number, start, end, previous: lastOfRow.get(row) });
    lastOfRow.set(row, number);
    start = end + 1;
  }
  return { lines, byId };
}

/** Checks a webhook's requests that may come in any order: each change byte for byte, once, and in order for its row. */
export class RowChecker {
  count = 0;
  private readonly hasCome: Uint8Array;

  constructor(private readonly expected: ExpectedRows) {
    this.hasCome = new Uint8Array(expected.byId.size);
  }

  takeBatch(body: Buffer): void {
    if (!BATCH_START.equals(body.subarray(0, BATCH_START.length))) throw new Error('A batch has no head.');
    let at = this.take(body, BATCH_START.length);
    while (body[at] === COMMA) at = this.take(body, at + 1);
    if (!BATCH_END.equals(body.subarray(at))) throw new Error('A batch does not end after a whole change.');
  }

  /** Throws unless what has come is the start of the stream, with no gap. */
  close(): void {
    const missing = this.hasCome.indexOf(0);
    if (missing >= 0 && missing < this.count) throw new Error(`Change ${missing} is missing.`);
  }

  /** Returns where the change ends. */
  private take(body: Buffer, at: number): number {
    const { lines, byId } = this.expected;
    const id = body.toString('latin1', at + ID_AT, body.indexOf(QUOTE, at + ID_AT));
    const change = byId.get(id);
    if (!change) throw new Error(`No change has the id ${id.slice(0, 60)}.`);
    const { number, start, end, previous } = change;
    const next = Math.min(body.length, at + end - start);
    if (body.compare(lines, start, end, at, next) !== 0) throw new Error(`Change ${number} differs.`);
    if (this.hasCome[number]) throw new Error(`Change ${number} came twice.`);
    if (previous !== undefined && !this.hasCome[previous]) throw new Error(`Change ${number} overtook ${previous}.`);
    this.hasCome[number] = 1;
    this.count++;
    return next;
  }
}
