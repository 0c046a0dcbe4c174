// The source's work that the samples in test/fixtures/upgrade were stopped in, and what it must lead to.
import { SeededRandom } from '../../../src/sandbox/seeded-random.js';
import { T0 } from '../../support/source.js';

export const PARTITIONS = 4;
const BALANCES = 6;

const tableOf = (name, key, ...columns) => ({
  database: 'shop',
  name,
  key,
  columns: columns.map((column) => ({ name: column, declared: 'int' })),
});

/** It plays the same work each time, and keeps the rows and the changes that a sink must end with. */
export class Stream {
  /** The events of each transaction. */
  transactions = [];
  /** Each as `[op, table, before, after]`, or `['ddl', sql]`. */
  changes = [];
  rows = { balances: [], orders: [], clicks: [] };
  /** How many transactions come before the TRUNCATE. The earlier release could not follow it, nor the later DDL. */
  earlyTransactions;
  /** The orders that the TRUNCATE removed. */
  truncatedOrders;
  #tables = {
    balances: tableOf('balances', ['id'], 'id', 'balance'),
    orders: tableOf('orders', ['id'], 'id', 'amount'),
    clicks: tableOf('clicks', [], 'page'),
  };
  #dice = new SeededRandom(5);
  #position = 0;
  #lastOrder = 0;

  constructor() {
    const balances = Array.from({ length: BALANCES }, (_, i) => ({ id: i + 1, balance: 100 }));
    this.#commit(this.#insert('balances', balances));
    this.#trade(4);
    this.#alter('ADD COLUMN tier INT DEFAULT 7', ['id', 'balance', 'tier'], (row) => ({ ...row, tier: 7 }));
    this.#trade(4);
    this.earlyTransactions = this.transactions.length;

    this.truncatedOrders = this.rows.orders.splice(0);
    this.#define('TRUNCATE TABLE orders');
    this.#trade(2);
    this.#commit(this.#update('balances', 0, { id: 50 }), this.#update('balances', 0, { tier: 1 }));
    this.#alter('RENAME COLUMN tier TO grade', ['id', 'balance', 'grade'], ({ tier, ...row }) => ({
      ...row,
      grade: tier,
    }));
    this.#trade(2);
    this.transactions.push([this.#logged({ kind: 'checkpoint' })]);
  }

  /** Clicks have no key and are often equal, so a change that is applied twice leaves another number of them. */
  #trade(times) {
    const dice = this.#dice;
    for (let left = times; left > 0; left--) {
      const pay = (amount, at = dice.below(BALANCES)) =>
        this.#update('balances', at, { balance: this.rows.balances[at].balance + amount });
      const amount = 1 + dice.below(20);
      const orders = [amount, 0].map((value) => ({ id: ++this.#lastOrder, amount: value }));
      this.#commit(
        pay(-amount),
        this.#insert('orders', orders),
        this.#insert('clicks', [{ page: 1 }, { page: 1 }, { page: 2 }]),
        this.#delete('clicks', 0),
        this.#delete('orders', this.rows.orders.length - 1),
        pay(amount),
      );
    }
  }

  #insert(table, rows) {
    this.rows[table].push(...rows);
    return this.#changed('insert', table, ...rows.map((after) => ({ before: null, after })));
  }

  #update(table, at, cells) {
    const before = this.rows[table][at];
    this.rows[table][at] = { ...before, ...cells };
    return this.#changed('update', table, { before, after: this.rows[table][at] });
  }

  #delete(table, at) {
    return this.#changed('delete', table, { before: this.rows[table].splice(at, 1)[0], after: null });
  }

  #changed(op, table, ...rows) {
    this.changes.push(...rows.map(({ before, after }) => [op, table, before, after]));
    return { kind: 'rows', op, table: this.#tables[table], rows };
  }

  #alter(clause, columns, convert) {
    this.#tables.balances = tableOf('balances', ['id'], ...columns);
    this.rows.balances = this.rows.balances.map(convert);
    this.#define(`ALTER TABLE balances ${clause}`);
  }

  #define(sql) {
    this.changes.push(['ddl', sql]);
    this.transactions.push([this.#logged({ kind: 'ddl', database: 'shop', sql })]);
  }

  #commit(...statements) {
    this.transactions.push([{ kind: 'begin' }, ...statements, { kind: 'commit' }].map((body) => this.#logged(body)));
  }

  #logged(body) {
    const transaction = this.transactions.length + 1;
    this.#position += 100;
    return { ...body, transaction, time: T0 + transaction, position: this.#position };
  }
}
