import { expect, it } from 'vitest';
import { checkReach } from '../../src/core/route-reach.js';
import { isExcluded, isIncluded, parseTablePattern } from '../../src/core/table-pattern.js';
import { SeededRandom } from '../../src/sandbox/seeded-random.js';
import { rowChange, tableOf } from '../support/changes.js';
import { view } from './rig.js';

function verdict(tables, ...routes) {
  try {
    checkReach(
      tables,
      routes.map((patterns) => ({ tables: patterns })),
      'sinks.out',
    );
    return 'reachable';
  } catch (error) {
    return /earlier routes/.test(error.message) ? 'shadowed' : 'outside';
  }
}

it.each([
  [['shop.customers'], [['shop.customer']], 'outside'],
  [['shop.customers'], [['SHOP.Customers']], 'reachable'],
  [['shop.order_*'], [['*.*_2026']], 'reachable'],
  [['shop.order_*'], [['shop.user_*']], 'outside'],
  [['shop.*', '!shop.s*'], [['shop.secret_*']], 'outside'],
  [['!shop.secret'], [['shop.secret']], 'outside'],
  [['shop.a', 'shop.b'], [['!shop.a']], 'reachable'],
  [['a\\.b.c'], [['a.b\\.c']], 'outside'],
  [['*'], [['shop.*'], ['shop.customers']], 'shadowed'],
  [[], [['shop.*', '!shop.customers'], ['shop.customers']], 'reachable'],
  [['shop.a', 'shop.b'], [['shop.a'], ['shop.b'], ['*']], 'shadowed'],
  [['shop._customers_gho'], [['shop.customers']], 'reachable'],
])('with tables %j, the last of %j is %s', (tables, routes, expected) => {
  expect(verdict(tables, ...routes)).toBe(expected);
});

it('agrees with trying every short name', () => {
  const dice = new SeededRandom(12);
  const namesUpTo = (length) =>
    length === 0 ? [''] : ['', ...namesUpTo(length - 1).flatMap((rest) => [...'abz'].map((first) => first + rest))];
  const names = namesUpTo(6).map((name) => ({ database: 'd', name }));
  const pattern = () => `d.${Array.from({ length: 1 + dice.below(3) }, () => 'ab*'[dice.below(3)]).join('')}`;
  const list = () => [pattern(), ...(dice.below(2) ? [`!${pattern()}`] : [])];
  const selected = (texts) => {
    const patterns = texts.map((text) => parseTablePattern(text, 'tables'));
    return (table) => isIncluded(patterns, table) && !isExcluded(patterns, table);
  };
  const seen = new Set();
  for (let i = 0; i < 300; i++) {
    const lists = [list(), list(), list()];
    const [bySink, byFirst, bySecond] = lists.map(selected);
    const own = names.filter(bySink);
    const second = own.filter(bySecond);
    const expected =
      !own.some(byFirst) || second.length === 0 ? 'outside' : second.every(byFirst) ? 'shadowed' : 'reachable';
    expect(verdict(...lists), JSON.stringify(lists)).toBe(expected);
    seen.add(expected);
  }
  expect(seen.size).toBe(3);
});

it('is checked again once variables have filled in tables', async () => {
  const plan = { tables: ['shop.customers'], transform: { routes: [{ tables: ['shop.customer'] }] } };
  await expect(view(plan)).rejects.toMatchObject({ code: 'CONFIG_INVALID' });
});

it('a route is unmatched until a table takes it', async () => {
  const routes = [{ tables: ['shop.orders'] }, { tables: ['shop.customer'] }, { tables: ['shop.order*'] }];
  const { tables, transform } = await view({ transform: { routes } });
  for (const name of ['orders', 'customers']) transform(rowChange({ table: tableOf(name) }));
  expect(tables.unmatched).toEqual(['shop.customer', 'shop.order*']);
});
