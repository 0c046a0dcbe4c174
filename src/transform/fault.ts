/** A value for which there is no right result. It is not an Error, since TRY_CAST may meet one in every row. */
export class Fault {
  /** Never holds the value. */
  constructor(public reason: string) {}
}

/** A column that is not in the image. */
export class Absence extends Fault {
  constructor(column: string) {
    super(`column ${column} is absent from the row's image`);
  }
}

/** Adds where a fault arose to its reason. */
export function within(place: string, error: unknown): unknown {
  if (error instanceof Fault) error.reason = `${place}, ${error.reason}`;
  return error;
}
