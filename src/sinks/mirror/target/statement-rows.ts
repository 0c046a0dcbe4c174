// Rows reach a statement through a writer, so that a value can go there from the kernel's cells without becoming a string.

/** This is a value on its way to the target, as the text that its column reads. */
export type Value = string | null;

export interface ValueWriter {
  value(value: Value): void;
  /** Takes a value as UTF-8 with no backslash, double quote or control character in it. */
  verbatim(bytes: Buffer, from: number, to: number): void;
}

export interface RowValues {
  readonly count: number;
  write(row: number, column: number, writer: ValueWriter): void;
}

export function listed(rows: readonly (readonly (Value | undefined)[])[]): RowValues {
  return { count: rows.length, write: (row, column, writer) => writer.value(rows[row]?.[column] ?? null) };
}

/** Returns the values as strings, for a statement that is too rare or too short to gain from bytes. */
export function textsOf(rows: RowValues, width: number): Value[][] {
  return Array.from({ length: rows.count }, (_, row) => {
    const texts: Value[] = [];
    const writer: ValueWriter = {
      value: (value) => texts.push(value),
      verbatim: (bytes, from, to) => texts.push(bytes.toString(undefined, from, to)),
    };
    for (let column = 0; column < width; column++) rows.write(row, column, writer);
    return texts;
  });
}
