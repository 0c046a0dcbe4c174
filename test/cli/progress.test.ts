import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { ProgressLine, ProgressLog } from '../../src/cli/progress.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const ERASE = '\r\x1b[K';
const LOAD = {
  sink: 'copy',
  status: 'loading',
  table: 'shop.orders',
  tablesLeft: 1,
  rows: 4000,
  removed: 0,
  rowsLeft: 6000,
  secondsLeft: 45,
};

function start(sinks, backfills, columns = 100) {
  const written = [];
  const line = new ProgressLine({ columns, write: (text) => written.push(text) });
  line.watch(sinks, backfills);
  return { line, written };
}

it('a terminal is shown progress through a backlog', () => {
  let behind = 10_000;
  const { line, written } = start(
    () => [{ delivered: 10_000 - behind, behind }],
    () => [],
  );
  for (let i = 0; i < 2; i++, behind -= 1000) vi.advanceTimersByTime(500);
  line.clear();
  vi.advanceTimersByTime(500);
  expect(written.slice(1)).toEqual([
    `${ERASE}1,000 changes delivered, 9,000 offsets behind, about 5s left\r`,
    `${ERASE}\r`,
  ]);
});

it.each([
  ['a load', [{}], '[########------------] 40%  4,000 rows, about 45s left: shop.orders'],
  [
    'a load that has not begun',
    [{ rows: 0, secondsLeft: undefined }],
    '[--------------------] 0%  0 rows: shop.orders',
  ],
  [
    'one row before the end',
    [{ rowsLeft: 1, secondsLeft: 0 }],
    '[###################-] 99%  4,000 rows, about 0s left: shop.orders',
  ],
  ['a load past its estimate', [{ rowsLeft: 0 }], '4,000 rows so far: shop.orders'],
  [
    'two sinks',
    [{ tablesLeft: 2 }, { rows: 6000, rowsLeft: 4000, secondsLeft: 600 }],
    '[##########----------] 50%  10,000 rows, about 10m left: shop.orders, then 2 more tables',
  ],
  ['a name that would drive the terminal', [{ rowsLeft: 0, table: 'a.\x1b[2J' }], '4,000 rows so far: a.\\u001b[2J'],
  ['no load that is running', [{ status: 'paused' }, { status: 'failing' }, { status: 'done' }], undefined],
])('the line for %s', (_, loads, expected) => {
  const { written } = start(
    () => [],
    () => loads.map((load) => ({ ...LOAD, ...load })),
  );
  vi.advanceTimersByTime(500);
  expect(written).toEqual(expected ? [`${ERASE}${expected}\r`] : []);
});

it('the backlog is shown until the load begins', () => {
  let rows = 0;
  const { written } = start(
    () => [{ delivered: 1, behind: 5 }],
    () => [{ ...LOAD, rows }],
  );
  for (; rows < 2; rows++) vi.advanceTimersByTime(500);
  expect(written).toEqual([expect.stringContaining('5 offsets behind'), expect.stringContaining('0%  1 row,')]);
});

it('a line of wide characters does not wrap', () => {
  const { written } = start(
    () => [],
    () => [{ ...LOAD, rowsLeft: 0, table: '店.订单明细表' }],
    28,
  );
  vi.advanceTimersByTime(500);
  expect(written).toEqual([`${ERASE}4,000 rows so far: 店.订单\r`]);
});

it('a warning takes the place of the bar', () => {
  const { line, written } = start(
    () => [],
    () => [LOAD],
  );
  vi.advanceTimersByTime(500);
  line.above({ warn: (message) => written.push(message) }).warn('careful');
  expect(written.slice(1)).toEqual([`${ERASE}\r`, 'careful']);
});

it('without a terminal, a load gets a plain line every ten seconds of a call', () => {
  const lines = [];
  const log = new ProgressLog((line) => lines.push(line));
  log.watch(
    () => [],
    () => [LOAD, { ...LOAD, status: 'done' }],
  );
  vi.advanceTimersByTime(25_000);
  log.clear();
  vi.advanceTimersByTime(25_000);
  const line =
    'backfill → copy: loading, 4,000 rows read, 0 removed; at shop.orders, with about 6,000 rows in 1 table left, about 45s';
  expect(lines).toEqual([line, line]);
});
