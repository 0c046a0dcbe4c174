// Alerts contain table names, which anyone who can create a table controls. A chat must show them as plain text.
import { PRINTED_COMMAND } from '../../core/commands.js';

/** Each key can begin a tag, a mention or a link. Its value looks similar, but no service acts on it. */
const REPLACEMENTS: Readonly<Record<string, string>> = {
  '<': '‹',
  '@': '＠',
  '://': '[:]//',
  '](': '] (',
  'www.': 'www[.]',
};
const MARKUP = /<|@|:\/\/|\]\(|www\./gi;
/** This leaves out `<`, because Slack has an escape for it. */
const SLACK_MARKUP = /@|:\/\/|\]\(|www\./gi;
const OMISSION = ' … ';

export function withoutMarkup(line: string): string {
  return neutralized(line, MARKUP);
}

export function withoutTags(line: string): string {
  return neutralized(line, /</g);
}

export function escapedForSlack(line: string): string {
  return neutralized(line, SLACK_MARKUP).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** A command must still run as printed, so markup inside one is split with `''`, which a shell ignores. */
function neutralized(line: string, markup: RegExp): string {
  const inText = (text: string): string => text.replace(markup, (found) => REPLACEMENTS[found.toLowerCase()] ?? '');
  const oneLine = line.replace(/[\p{Cc}\u2028\u2029]/gu, ' ');
  let [result, end] = ['', 0];
  for (const { 0: command, index } of oneLine.matchAll(PRINTED_COMMAND)) {
    result += inText(oneLine.slice(end, index)) + command.replace(markup, (found) => `${found[0]}''${found.slice(1)}`);
    end = index + command.length;
  }
  return result + inText(oneLine.slice(end));
}

/** Measures the text as JSON, which is never shorter than the text itself. */
export function bytesOf(text: string): number {
  return Buffer.byteLength(JSON.stringify(text));
}

/** Shortens a line that is too long. The last sentences, which hold the commands, are kept whole if they fit. */
export function shortened(line: string, maxBytes: number): string {
  if (bytesOf(line) <= maxBytes) return line;
  const command = line.search(PRINTED_COMMAND);
  const advice = command < 0 ? '' : line.slice(line.lastIndexOf('. ', command) + 1).trimStart();
  const tail = OMISSION + (bytesOf(advice) < maxBytes * 0.75 ? advice : '');
  let room = maxBytes - bytesOf(tail);
  let head = '';
  for (const character of line) {
    room -= bytesOf(character) - bytesOf('');
    if (room < 0) break;
    head += character;
  }
  return (head + tail).trimEnd();
}
