import type { Row, SourceTable } from '../../src/sandbox/events.js';
import type { SeededRandom } from '../../src/sandbox/seeded-random.js';

/** A table, and how its rows are made and changed. Cells are as native output writes them. */
export interface Workload {
  readonly table: SourceTable;
  create(dice: SeededRandom, id: number, time: number): Row;
  update(dice: SeededRandom, row: Row, time: number): Row;
}

const STATUSES = ['new', 'paid', 'shipped', 'delivered', 'cancelled'];
const CITIES = ['上海', '深圳', '杭州', 'Singapore', 'Frankfurt', 'São Paulo', 'Jakarta', 'Tokyo'];
const STREETS = ['Harbour Road', 'Station Street', 'Orchard Lane', '人民路', 'Market Square', 'Hill Avenue'];
const NOTES = [null, null, null, 'Leave it at the door', 'Ring "Lee" first\nthen wait', '请在下午送达'];
const LARGE_TEXT_BYTES = 100_000;

const ORDER_COLUMNS = {
  id: 'bigint',
  order_no: 'varchar(32)',
  customer_id: 'int',
  status: `enum('${STATUSES.join("','")}')`,
  quantity: 'int',
  total: 'decimal(12,2)',
  currency: 'char(3)',
  city: 'varchar(64)',
  address: 'varchar(255)',
  note: 'text',
  placed_at: 'datetime(6)',
  updated_at: 'timestamp',
};

const clock = (time: number): string => new Date(time * 1000).toISOString().slice(0, 19);
const money = (dice: SeededRandom): string => `${dice.below(5000)}.${dice.below(10)}${dice.below(10)}`;

function table(name: string, declarations: Record<string, string>): SourceTable {
  const columns = Object.entries(declarations).map(([name, declared]) => ({ name, declared }));
  return { database: 'shop', name, columns, key: ['id'] };
}

const orders: Workload = {
  table: table('orders', ORDER_COLUMNS),
  create: (dice, id, time) => ({
    id: String(id),
    order_no: `SO-${time}-${dice.below(1e6)}`,
    customer_id: 1 + dice.below(1e6),
    status: 'new',
    quantity: 1 + dice.below(9),
    total: money(dice),
    currency: dice.pick(['CNY', 'USD', 'EUR']),
    city: dice.pick(CITIES),
    address: `${1 + dice.below(999)} ${dice.pick(STREETS)}, unit ${1 + dice.below(99)}`,
    note: dice.pick(NOTES),
    placed_at: `${clock(time)}.${String(1 + dice.below(999_999)).padStart(6, '0')}`,
    updated_at: `${clock(time)}Z`,
  }),
  update: (dice, row, time) => ({
    ...row,
    status: dice.pick(STATUSES),
    total: money(dice),
    updated_at: `${clock(time)}Z`,
  }),
};

const EXTRA_KINDS = [
  { declared: 'int', make: (dice: SeededRandom) => dice.below(1e6) },
  { declared: 'varchar(64)', make: (dice: SeededRandom) => `${dice.pick(STREETS)} ${dice.below(1000)}` },
  { declared: 'decimal(12,2)', make: money },
  { declared: 'bigint', make: (dice: SeededRandom) => (dice.oneIn(2) ? null : String(dice.below(1e9))) },
];
const EXTRAS = Array.from({ length: 88 }, (_, at) => ({ name: `attribute_${at}`, ...EXTRA_KINDS[at % 4] }));

const wide: Workload = {
  table: table('wide', { ...ORDER_COLUMNS, ...Object.fromEntries(EXTRAS.map((one) => [one.name, one.declared])) }),
  create: (dice, id, time) => ({
    ...orders.create(dice, id, time),
    ...Object.fromEntries(EXTRAS.map(({ name, make }) => [name, make(dice)])),
  }),
  update: orders.update,
};

const large: Workload = {
  table: table('large', { ...ORDER_COLUMNS, note: 'mediumtext' }),
  create(dice, id, time) {
    const paragraph = Array.from({ length: 70 }, () => `${dice.pick(STREETS)} ${dice.below(1000)}`).join(', ');
    const line = `${paragraph}.\n`;
    const note = line.repeat(Math.round(LARGE_TEXT_BYTES / Buffer.byteLength(line)));
    return { ...orders.create(dice, id, time), note };
  },
  update: orders.update,
};

export const WORKLOADS = { orders, wide, large };
export type WorkloadName = keyof typeof WORKLOADS;
