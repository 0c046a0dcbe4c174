import { RELAY } from '../measures/drain.js';
import { MEMORY_FIGURE } from '../measures/memory.js';
import { MIRROR_FIGURE } from '../measures/mirror.js';
import { RATE_FIGURES } from '../measures/rate.js';
import type { Spread } from './statistics.js';
import { numberText, type Results } from './tables.js';

const PANELS = [
  { measure: 'rate', figure: RATE_FIGURES.warm, better: 'more' },
  { measure: 'memory', figure: MEMORY_FIGURE, better: 'less' },
  { measure: 'rate', figure: RATE_FIGURES.first, better: 'less' },
  { measure: 'mirror', figure: MIRROR_FIGURE, better: 'more' },
];
const [MARGIN, LABEL_WIDTH, BAR_WIDTH, COLUMN_WIDTH, ROW_HEIGHT] = [16, 180, 240, 320, 22];

const text = (x: number, y: number, content: string, attributes = ''): string =>
  `<text x="${x.toFixed(0)}" y="${y}"${attributes}>${content}</text>`;

function bar(x: number, y: number, { median, least, most }: Spread, scale: number, isOurs: boolean): string[] {
  const [width, from, to] = [median * scale, x + least * scale, x + most * scale].map((value) => value.toFixed(1));
  return [
    `<rect x="${x}" y="${y - 12}" width="${width}" height="16" fill="${isOurs ? '#2f81d6' : '#b4bcc6'}"/>`,
    `<path d="M${from} ${y - 4}H${to}" stroke="#1f2328"/>`,
    text(Number(to) + 6, y, numberText(median)),
  ];
}

/** A panel for each measure, with a column of bars for each format on one scale from zero. */
export function chart({ findings }: Results): string {
  const formats = Object.keys(findings);
  const xOf = (column: number) => MARGIN + LABEL_WIDTH + column * COLUMN_WIDTH;
  const bold = ' font-weight="bold"';
  let y = MARGIN + 12;
  const parts = formats.map((format, column) => text(xOf(column), y, format, bold));

  for (const { measure, figure, better } of PANELS) {
    const columns: Record<string, Spread>[] = formats.map((format) => findings[format][measure].figures);
    const names = Object.keys(columns[0]).filter((name) => name.startsWith(`${figure}: `));
    const scale = BAR_WIDTH / Math.max(...columns.flatMap((figures) => names.map((name) => figures[name].most)));
    y += ROW_HEIGHT + 10;
    parts.push(text(MARGIN, y, `${figure} (${better} is better)`, bold));
    for (const name of names) {
      const contender = name.slice(figure.length + 2);
      y += ROW_HEIGHT;
      parts.push(text(MARGIN, y, contender));
      parts.push(
        ...columns.flatMap((figures, at) => bar(xOf(at), y, figures[name], scale, contender.startsWith(RELAY))),
      );
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${xOf(formats.length)} ${y + MARGIN}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<title>dts-relay beside its peers: medians, with a line from the least to the most</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}
