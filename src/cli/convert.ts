import { dirname, resolve } from 'node:path';
import { stringify } from 'yaml';
import { readJob } from '../config/job-file.js';
import { planOf } from '../config/load.js';
import { VARIABLE } from '../core/plan.js';
import { replacePasswords } from '../sinks/jdbc/url.js';
import { Exit, tell } from './terminal.js';

type Part = { type?: string; password?: string; url?: string };

/**
 * Prints the `relay.yaml` that is equivalent to a job. It has the job's names, so it continues from the job's cursors.
 */
export async function convert(path: string): Promise<number> {
  const job = await readJob(path);
  await planOf(job, dirname(resolve(path)));
  const settings = structuredClone(job.value) as { source: Part; sinks: Record<string, Part> };

  const taken = new Set([...JSON.stringify(settings).matchAll(VARIABLE)].map(([, , name]) => name));
  const variables = new Map<string, string>();
  function hidden(password: string, stem: string, what: string): string {
    // A password that is only partly a variable still holds part of the secret.
    if (password.replace(VARIABLE, (whole, escaped) => (escaped ? whole : '')) === '') return password;
    let name = variables.get(password);
    if (!name) {
      name = `${stem}_PASSWORD`;
      for (let count = 2; taken.has(name); count++) name = `${stem}_PASSWORD_${count}`;
      taken.add(name);
      variables.set(password, name);
      tell(`Set ${name} to ${what}.`);
    }
    return `\${${name}}`;
  }

  const { source, sinks } = settings;
  if (source.password) source.password = hidden(source.password, 'DTS', 'the password of the subscription');
  for (const [name, sink] of Object.entries(sinks)) {
    const stem = String(sink.type).toUpperCase();
    if (sink.password) sink.password = hidden(sink.password, stem, `the password of ${name}`);
    if (sink.url)
      sink.url = replacePasswords(sink.url, (text) =>
        hidden(text, `${stem}_URL`, `the password as it stands in the url of ${name}`),
      );
  }
  // We read YAML with the failsafe schema, in which no number or flag needs quotes.
  process.stdout.write(stringify(settings, { schema: 'failsafe', lineWidth: 0 }));
  return Exit.DONE;
}
