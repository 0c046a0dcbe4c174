import type { FormatName } from '../core/change.js';
import { OUTPUTS, type OutputName } from '../outputs/output.js';
import { stderrLogger } from '../runtime/wire.js';
import { loadFormat } from '../sources/formats.js';
import { RecordDecoder } from '../sources/record-decoder.js';
import { readCapture } from './capture.js';
import { Exit } from './terminal.js';

const FLUSH_CHARACTERS = 64 * 1024;

export async function decode(path: string, flags: { format: FormatName; output: OutputName }): Promise<number> {
  const decoder = new RecordDecoder(await loadFormat(flags.format), stderrLogger);
  const output = OUTPUTS[flags.output];
  let text = '';
  const flush = (): Promise<Error | null | undefined> =>
    new Promise((resolve) => {
      process.stdout.write(text, resolve);
      text = '';
    });

  let failure: Error | null | undefined;
  try {
    for await (const record of readCapture(path)) {
      for (const change of decoder.read(record.partition, record)) {
        for (const message of output.messages(change, 0)) text += `${message.text}\n`;
      }
      if (text.length > FLUSH_CHARACTERS) failure = await flush();
      if (failure) break;
    }
  } finally {
    failure ??= await flush();
  }
  if (!failure) decoder.warnIfUnfinished();
  return Exit.DONE;
}
