import { DatabaseError } from './database.js';

const FAULT_WORDS = {
  null: 'a column may not be NULL',
  noDefault: 'a column needs a value and has no default',
  unique: 'a unique value would repeat',
  uniqueOrRange: 'a unique value would repeat, or a computed number is out of range',
  exclusion: 'it conflicts with another row',
  foreignKey: 'a foreign key would be broken',
  check: 'a check would fail',
  tooLong: 'a value is too long',
  range: 'a value is out of range',
  type: 'a value does not suit its column',
  characters: "a value does not suit its column or the column's charset",
  partition: 'no partition takes the row',
  rowSize: 'a key or row is too large',
  packet: 'a row is larger than max_allowed_packet',
  trigger: 'a trigger or function raised an error',
  other: 'the row does not fit the table',
} as const;

export type RowFault = keyof typeof FAULT_WORDS;

/** These are names from the server's catalog. None is ever cut out of a message, since messages hold values too. */
export interface FaultPlace {
  readonly table?: string;
  readonly columns?: readonly string[];
  readonly constraint?: string;
}

/** The server has refused a row. The message is made from the error's code and from `place` alone. */
export class RowRefused extends DatabaseError {
  /** A private field is neither logged nor serialised. */
  readonly #serverText: string;

  constructor(
    readonly fault: RowFault,
    /** This is the server's code as people look it up, such as `error 1062` or `SQLSTATE 23505`. */
    readonly serverCode: string,
    readonly place: FaultPlace = {},
    serverText = '',
  ) {
    const { table, columns = [], constraint } = place;
    const details = [
      table && `target ${table}`,
      columns.length > 0 && `${columns.length > 1 ? 'columns' : 'column'} ${columns.join(' and ')}`,
      constraint && `constraint ${constraint}`,
      serverCode,
    ];
    super('data', `${FAULT_WORDS[fault]} (${details.filter(Boolean).join(', ')})`);
    this.#serverText = serverText;
  }

  /** Returns the one of `names` that MySQL's message quotes last. A value, whatever it looks like, comes before it. */
  lastQuotedOf(names: readonly string[]): string | undefined {
    const endOf = (name: string): number => {
      const forms = [`'${name}'`, `.${name}'`, `\`${name}\``, `.${name}\``];
      const ends = forms.map((form) => {
        const start = this.#serverText.lastIndexOf(form);
        return start < 0 ? 0 : start + form.length;
      });
      return Math.max(...ends);
    };
    const quoted = names.filter((name) => endOf(name) > 0);
    return quoted.sort((a, b) => endOf(b) - endOf(a) || b.length - a.length)[0];
  }
}
