import { readFileSync, writeFileSync } from 'node:fs';
import { chart } from './chart.js';
import { costTables } from './cost-tables.js';
import { figuresTable, type Results, settingTable, targetsTable, usageOf } from './tables.js';

/** Puts each text between its `<!-- bench NAME -->` and the next `<!-- /bench -->`. */
export function fillMarkers(page: string, texts: Record<string, string>): string {
  return Object.entries(texts).reduce((filled, [name, text]) => {
    const place = new RegExp(`(<!-- bench ${name} -->).*?(<!-- /bench -->)`, 's');
    if (!place.test(filled)) throw new Error(`The page has no markers for "${name}".`);
    return filled.replace(place, (_, start, end) => `${start}\n\n${text}\n\n${end}`);
  }, page);
}

export function writeDocs(results: Results): void {
  const inDocs = (name: string) => new URL(`../../docs/${name}`, import.meta.url);
  const fill = (name: string, texts: Record<string, string>) =>
    writeFileSync(inDocs(name), fillMarkers(readFileSync(inDocs(name), 'utf8'), texts));
  fill('performance.md', {
    targets: targetsTable(results),
    orders: figuresTable(results, ['rate', 'memory', 'load']),
    shapes: figuresTable(results, ['shapes']),
    delivery: figuresTable(results, ['mirror', 'distance', 'skip', 'idle', 'linger']),
    merge: figuresTable({ ...results, findings: { 'tencent-protobuf': results.findings['tencent-protobuf'] } }, [
      'merge',
      'hold',
    ]),
    setting: settingTable(results),
  });
  fill('cost.md', costTables(usageOf(results)));
  writeFileSync(inDocs('performance.svg'), chart(results));
}
