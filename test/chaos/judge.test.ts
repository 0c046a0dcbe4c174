import { describe, expect, it } from 'vitest';
import { Deliveries } from './judge/deliveries.js';
import { Sums } from './judge/sums.js';
import { Tables } from './judge/tables.js';

const change = (n, note = 'a') => ({
  id: `id ${n}`,
  sequence: `00${n}`,
  op: 'insert',
  table: 't',
  after: { n, note },
  source: { partition: 0, position: '4@1' },
});
const [one, two, three] = [1, 2, 3].map((n) => change(n));

describe("the chaos run's judge of deliveries", () => {
  it.each([
    ['nothing', [one, two, three], {}],
    ['a repeated run', [one, two, one, two, three], { duplicated: 2 }],
    ['a lost change', [one, three], { lost: 1 }],
    ['a swap', [one, { ...three, sequence: '002' }, { ...two, sequence: '003' }], { reordered: 1 }],
    ['a sequence that falls', [one, two, { ...three, sequence: '000' }], { reordered: 1 }],
    ['a changed value', [one, change(2, 'A'), three], { lost: 1, altered: 1 }],
    ['a repeat that differs', [one, two, change(2, 'A'), three], { altered: 1 }],
    ['a repeat under a new id', [one, two, { ...two, id: 'other' }, three], { altered: 1 }],
  ])('finds %s', (_, received, found) => {
    const deliveries = new Deliveries();
    for (const logged of [one, two, three]) deliveries.expect(0, logged);
    for (const arrived of received) deliveries.receive(arrived);
    deliveries.settle();
    expect(deliveries.counts).toEqual({ lost: 0, reordered: 0, duplicated: 0, altered: 0, ...found });
  });
});

describe("the chaos run's judge of tables", () => {
  const table = (columns, ...rows) => ({ columns: columns.split(','), rows: rows.map((row) => row.split(',')) });
  const source = table('id,note', '1,a', '2,');

  it.each([
    ['no difference in another order', ['id'], table('note,id', ',2', 'a,1'), 0],
    ['a changed cell', ['id'], table('id,note', '1,a ', '2,'), 1],
    ['NULL for empty text', ['id'], { ...source, rows: [source.rows[0], ['2', null]] }, 1],
    ['a missing row', ['id'], table('id,note', '1,a'), 2],
    ['a row that is there twice', [], table('id,note', '1,a', '1,a', '2,'), 2],
    ['a missing column', ['id'], table('id', '1', '2'), 2],
    ['a column too many', ['id'], table('id,note,old', '1,a,', '2,,'), 2],
    ['a missing table', ['id'], undefined, 4],
  ])('finds %s', (_, key, mirror, different) => {
    const tables = new Tables();
    tables.compare('t', key, source, mirror);
    expect(tables.counts).toEqual({ cells: 4, different });
  });

  it('finds a table that the source has dropped', () => {
    const tables = new Tables();
    tables.compare('t', [], undefined, table('id'));
    expect(tables.counts.different).toBe(1);
  });
});

describe("the chaos run's judge of sums", () => {
  it('finds half a transfer, and counts neither an empty mirror nor the same balances as a new state', () => {
    const sums = new Sums();
    sums.note('a', null, null);
    sums.note('a', '0', '200');
    sums.note('b', '0', '200');
    sums.note('a', '0', '200');
    sums.note('a', '-5', '205');
    expect(sums.counts).toEqual({ sums: 4, states: 3, wrongSums: 1 });
    expect(sums.examples).toEqual(['a: the balances sum to -5']);
  });
});
