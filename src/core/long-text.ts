const PIECE_LENGTH = 32_768;

export function isLongText(value: unknown): value is string {
  return typeof value === 'string' && value.length > PIECE_LENGTH;
}

/** Yields what `JSON.stringify` gives for the text, piece by piece, so that no second copy of all of it is made. */
export function* quotedPieces(text: string): Generator<string> {
  yield '"';
  for (let from = 0, to = 0; from < text.length; from = to) {
    to = from + PIECE_LENGTH;
    // The two halves of a surrogate pair must stay together.
    if ((text.codePointAt(to - 1) ?? 0) > 0xffff) to++;
    yield JSON.stringify(text.slice(from, to)).slice(1, -1);
  }
  yield '"';
}
