import { pad } from '../core/change.js';
import { isoSeconds } from '../core/clock.js';
import { own } from '../core/json.js';
import type { EventBody, Row, RowsBody, SourceEvent } from './events.js';
import { SeededRandom } from './seeded-random.js';
import * as schema from './shop-schema.js';
import { ShopTable } from './shop-table.js';

// These limit the memory of a shop that runs for hours.
const MAX_CUSTOMERS = 200;
const MAX_ORDERS = 200;
const ARCHIVED_AT_ONCE = 25;

const TRANSACTIONS_PER_DDL = 150;
const EVENT_BYTES = 64;
const NEXT_STATUS: Readonly<Record<string, string>> = { new: 'paid', paid: 'shipped', shipped: 'delivered' };

/** Simulates the database of a small web shop. The same seed and times give the same events. */
export class Shop {
  private readonly random: SeededRandom;
  private readonly tables = {
    customers: new ShopTable(schema.TABLES.customers),
    products: new ShopTable(schema.TABLES.products),
    orders: new ShopTable(schema.TABLES.orders),
    order_items: new ShopTable(schema.TABLES.order_items),
  };
  private lastCustomerId = 0;
  private lastOrderId = 1000;
  private schemaChanges = 0;
  private transaction = 0;
  private position = 4;

  constructor(seed: number) {
    this.random = new SeededRandom(seed);
  }

  /** Returns one transaction: a BEGIN, row events and a COMMIT, or occasionally a single DDL statement. */
  next(time: number): SourceEvent[] {
    const transaction = ++this.transaction;
    const bodies: EventBody[] =
      transaction % TRANSACTIONS_PER_DDL === 0
        ? [{ kind: 'ddl', database: schema.DATABASE, sql: this.changeSchema() }]
        : [{ kind: 'begin' }, ...this.work(isoSeconds(time)).filter(({ rows }) => rows.length > 0), { kind: 'commit' }];
    return bodies.map((body) => {
      this.position += EVENT_BYTES * (body.kind === 'rows' ? 1 + body.rows.length : 1);
      return { ...body, time, position: this.position, transaction };
    });
  }

  heartbeat(time: number): SourceEvent {
    return { kind: 'heartbeat', time, position: this.position };
  }

  /** Returns a table's current rows. */
  rows(table: string): Row[] {
    const found = own<ShopTable>(this.tables, table);
    if (!found) throw new RangeError(`The shop has no table ${table}.`);
    return found.rows();
  }

  private work(now: string): RowsBody[] {
    if (this.transaction === 1) return [this.stockShelves(now), this.register(10, now)];
    if (this.tables.orders.size >= MAX_ORDERS) return this.archiveOrders();
    const roll = this.random.below(100);
    if (roll < 8) return [this.tables.customers.size < MAX_CUSTOMERS ? this.register(1, now) : this.forgetCustomer()];
    if (roll < 12) return [this.moveCustomer()];
    if (roll < 15) return [this.restock(now)];
    const open = this.tables.orders.rows().filter(({ status }) => own(NEXT_STATUS, String(status)));
    if (roll < 50 || open.length === 0) return this.placeOrder(now);
    return roll < 55 ? this.removeOrders([this.random.pick(open)]) : [this.advanceOrders(open, now)];
  }

  private stockShelves(now: string): RowsBody {
    const { random } = this;
    const names = schema.GOODS.flatMap((good) => schema.FINISHES.map((finish) => `${good} ${finish}`));
    const rows = names.map((name, index) => ({
      id: index + 1,
      name,
      price: money(500 + 50 * random.below(800)),
      stock: 100 + random.below(400),
      weight_kg: random.oneIn(6) ? null : (1 + random.below(50)) / 10,
      // The spaces and the order of keys are as MySQL prints them.
      attributes: random.oneIn(5)
        ? null
        : `{"sizes": [1, ${2 + random.below(4)}], "colour": "${random.pick(schema.COLOURS)}"}`,
      updated_at: now,
    }));
    return this.insert('products', rows);
  }

  private restock(now: string): RowsBody {
    const { random, tables } = this;
    return tables.products.update(tables.products.rows(), ({ stock, price }) => ({
      stock: Math.max(Number(stock), 300) + random.below(10),
      price: random.oneIn(4) ? money(500 + 50 * random.below(800)) : price,
      updated_at: now,
    }));
  }

  private register(count: number, now: string): RowsBody {
    const { random } = this;
    const rows = Array.from({ length: count }, () => {
      const id = ++this.lastCustomerId;
      const { city, country } = random.pick(schema.CITIES);
      const name =
        country === 'cn'
          ? random.pick(schema.FAMILY_NAMES) + random.pick(schema.GIVEN_NAMES)
          : random.pick(schema.FOREIGN_NAMES);
      const email = random.oneIn(5) ? null : `customer${id}@example.com`;
      const birthday = `${1960 + random.below(45)}-${pad(1 + random.below(12), 2)}-${pad(1 + random.below(28), 2)}`;
      return { id, name, email, city, country, birthday: random.oneIn(3) ? null : birthday, created_at: now };
    });
    return this.insert('customers', rows);
  }

  private moveCustomer(): RowsBody {
    const { customers } = this.tables;
    const customer = this.random.pick(customers.rows());
    return customers.update([customer], () =>
      this.random.pick(schema.CITIES.filter(({ city }) => city !== customer.city)),
    );
  }

  /** This runs only while there are more customers than orders, so some customer has no order. */
  private forgetCustomer(): RowsBody {
    const { customers, orders } = this.tables;
    const buyers = new Set(orders.rows().map((order) => order.customer_id));
    return customers.delete([this.random.pick(customers.rows().filter(({ id }) => !buyers.has(id)))]);
  }

  private placeOrder(now: string): RowsBody[] {
    const { random, tables } = this;
    const id = String(++this.lastOrderId);
    const customer = random.pick(tables.customers.rows());
    const products = random.pickSome(tables.products.rows(), 1 + random.below(4));
    const items = products.map(({ id: productId, price }, index) => ({
      order_id: id,
      line: index + 1,
      product_id: productId,
      quantity: 1 + random.below(3),
      price,
    }));
    const order = {
      id,
      customer_id: customer.id,
      status: 'new',
      total: money(items.reduce((cents, item) => cents + item.quantity * Math.round(Number(item.price) * 100), 0)),
      country: customer.country,
      note: random.pick(schema.NOTES),
      placed_at: `${now.slice(0, -1)}.${pad(1 + random.below(999_999), 6)}`,
      updated_at: now,
    };
    const sold = new Map(items.map((item) => [item.product_id, item.quantity]));
    return [
      this.insert('orders', [order]),
      this.insert('order_items', items),
      tables.products.update(products, (product) => ({
        stock: Number(product.stock) - (sold.get(product.id) ?? 0),
        updated_at: now,
      })),
    ];
  }

  private advanceOrders(open: readonly Row[], now: string): RowsBody {
    const { random } = this;
    return this.tables.orders.update(random.pickSome(open, random.oneIn(10) ? 12 : 1), ({ status }) => ({
      status: status === 'new' && random.oneIn(8) ? 'cancelled' : NEXT_STATUS[String(status)],
      updated_at: now,
    }));
  }

  private archiveOrders(): RowsBody[] {
    return this.removeOrders(this.tables.orders.rows().slice(0, ARCHIVED_AT_ONCE));
  }

  private removeOrders(rows: readonly Row[]): RowsBody[] {
    const { orders, order_items: items } = this.tables;
    const ids = new Set(rows.map(({ id }) => id));
    return [items.delete(items.rows().filter((item) => ids.has(item.order_id))), orders.delete(rows)];
  }

  private insert(name: schema.TableName, rows: readonly Row[]): RowsBody {
    const table = this.tables[name];
    const addedCells = (): Row =>
      Object.fromEntries(table.added.map((added) => [added.name, this.random.pick(added.values)]));
    return table.insert(rows.map((row) => ({ ...row, ...addedCells() })));
  }

  /** After the last new column, it only creates and drops an index, so that the tables stop growing. */
  private changeSchema(): string {
    const step = this.schemaChanges++;
    const column = schema.NEW_COLUMNS[step];
    if (column) return this.tables[column.table].addColumn(column);
    const hasIndex = (step - schema.NEW_COLUMNS.length) % 2 === 1;
    return hasIndex ? 'DROP INDEX `by_status` ON `orders`' : 'CREATE INDEX `by_status` ON `orders` (`status`)';
  }
}

function money(cents: number): string {
  return `${Math.floor(cents / 100)}.${pad(cents % 100, 2)}`;
}
