// A dead letter is one line of JSON. Users keep them, so a change to their shape needs a new FORMAT.
import type { Change, Column, FormatName, Origin } from '../core/change.js';
import { type Problem, RelayError } from '../core/errors.js';
import { own } from '../core/json.js';
import { nativeText } from '../outputs/native.js';
import type { NativeChange, NativeRow } from '../sinks/custom/api.js';
import type { AppliedMasks } from './masking.js';

const FORMAT = 1;

export interface Sender {
  readonly relay: string;
  readonly sink: string;
  readonly topic: string;
}

interface Letter extends Sender {
  readonly format: number;
  /** With the columns' types, the change can be rebuilt for any output. */
  readonly table?: { readonly columns: readonly Column[]; readonly key: readonly number[] | null };
  /** Lists the columns whose values are masked. */
  readonly masked?: AppliedMasks;
  readonly change: NativeChange;
}

export function writeLetter(
  sender: Sender,
  at: number,
  { code, message }: Problem,
  change: Change,
  epoch: number,
  masked?: AppliedMasks,
): string {
  const table = change.op === 'ddl' ? undefined : { columns: change.table.columns, key: change.table.key };
  const head = JSON.stringify({
    format: FORMAT,
    ...sender,
    at: new Date(at).toISOString(),
    reason: { code, message },
    table,
    masked,
  });
  return `${head.slice(0, -1)},"change":${nativeText(change, epoch)}}`;
}

/** The change keeps its id and sequence, and is marked as out of order. */
export function readLetter(
  text: string,
): Sender & Pick<Letter, 'masked'> & { readonly change: Change; readonly epoch: number } {
  try {
    const { format, table, change: native, ...sender }: Letter = JSON.parse(text);
    if (format !== FORMAT) throw new Error('another format');
    const { id, sequence, database, time, source } = native;
    const seconds = Date.parse(time) / 1000;
    const origin: Origin = {
      shard: '',
      snapshot: false,
      ...source,
      format: source.format as FormatName,
      checksum: Number.parseInt(id.split('-')[4] ?? '', 36),
      time: seconds,
      timestamp: seconds * 1000,
      outOfOrder: true,
    };
    const [epoch = 0, , index = 0] = sequence.split('-').map(Number);
    if (native.op === 'ddl')
      return { ...sender, epoch, change: { op: 'ddl', database, table: native.table, sql: native.sql, origin, index } };
    const { columns, key } = table as NonNullable<Letter['table']>;
    const cells = (row: NativeRow | null) => row && columns.map(({ name }) => own(row, name));
    const shape = { database, schema: native.schema, name: native.table, columns, key };
    return {
      ...sender,
      epoch,
      change: {
        op: native.op,
        table: shape,
        before: cells(native.before),
        after: cells(native.after),
        origin,
        index,
        row: 0,
      },
    };
  } catch {
    throw new RelayError('STATE_UNREADABLE', {
      message: 'A dead letter is damaged, or from a newer dts-relay.',
      nextStep: 'Upgrade dts-relay, or take what is not a letter out of that store. It has not been removed.',
    });
  }
}
