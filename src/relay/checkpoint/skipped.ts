// A skipped message is kept in the state, as a capture, since an operator can always reach the state.
import { FORMAT, type SkippedMessage, type StateHome, skippedDocument } from './documents.js';

/** This is well under DynamoDB's 400 KB for an item. */
const PART_CHARACTERS = 100_000;

export async function saveSkipped(
  home: StateHome,
  partition: number,
  { offset, checksum, text }: { readonly offset: number; readonly checksum: number; readonly text: string },
): Promise<SkippedMessage> {
  const message = { offset, checksum, parts: Math.ceil(text.length / PART_CHARACTERS) };
  for (let part = 0; part < message.parts; part++) {
    const document = { format: FORMAT, text: text.slice(part * PART_CHARACTERS, (part + 1) * PART_CHARACTERS) };
    // It is there already if another change of the message was skipped.
    await skippedDocument(home, partition, message, part).swap(undefined, document);
  }
  return message;
}

export async function readSkipped(home: StateHome, partition: number, message: SkippedMessage): Promise<string> {
  let capture = '';
  for (let part = 0; part < message.parts; part++) {
    capture += (await skippedDocument(home, partition, message, part).read())?.document.text ?? '';
  }
  return capture;
}
