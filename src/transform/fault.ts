/**
 * Reports a value that has no right result. It is not an Error, which is slow, since TRY_CAST may meet one in every
 * row.
 */
export class Fault {
  /** The reason never holds the value. */
  constructor(public reason: string) {}
}

/** Reports a column that is not in the image. */
export class MissingColumn extends Fault {
  constructor(column: string) {
    super(`column ${column} is absent from the row's image`);
  }
}

/** Adds the place where a fault happened to its reason. */
export function within(place: string, error: unknown): unknown {
  if (error instanceof Fault) error.reason = `${place}, ${error.reason}`;
  return error;
}
