import type { Cell } from '../core/change.js';
import type { SourceColumn, SourceTable } from './events.js';

export const DATABASE = 'shop';

function table(name: string, key: string[], declarations: Record<string, string>): SourceTable {
  const columns = Object.entries(declarations).map(([column, declared]) => ({ name: column, declared }));
  return { database: DATABASE, name, columns, key };
}

export const TABLES = {
  customers: table('customers', ['id'], {
    id: 'int unsigned',
    name: 'varchar(64)',
    email: 'varchar(128)',
    city: 'varchar(32)',
    country: 'char(2)',
    birthday: 'date',
    created_at: 'timestamp',
  }),
  products: table('products', ['id'], {
    id: 'int unsigned',
    name: 'varchar(64)',
    price: 'decimal(10,2)',
    stock: 'int',
    weight_kg: 'float',
    attributes: 'json',
    updated_at: 'timestamp',
  }),
  orders: table('orders', ['id'], {
    id: 'bigint unsigned',
    customer_id: 'int unsigned',
    status: "enum('new','paid','shipped','delivered','cancelled')",
    total: 'decimal(10,2)',
    country: 'char(2)',
    note: 'text',
    placed_at: 'datetime(6)',
    updated_at: 'timestamp',
  }),
  order_items: table('order_items', ['order_id', 'line'], {
    order_id: 'bigint unsigned',
    line: 'smallint unsigned',
    product_id: 'int unsigned',
    quantity: 'smallint unsigned',
    price: 'decimal(10,2)',
  }),
} as const;

export type TableName = keyof typeof TABLES;

export interface NewColumn extends SourceColumn {
  readonly table: TableName;
  /** Existing rows get this value. */
  readonly initial: Cell;
  /** Later rows get one of these values. */
  readonly values: readonly Cell[];
}

/** The shop adds these columns one at a time while it runs. */
export const NEW_COLUMNS: readonly NewColumn[] = [
  { table: 'orders', name: 'channel', declared: 'varchar(16)', initial: 'web', values: ['web', 'app', '小程序'] },
  { table: 'customers', name: 'points', declared: 'int', initial: 0, values: [0, 50, 100] },
  { table: 'order_items', name: 'gift_note', declared: 'varchar(64)', initial: null, values: [null, null, '生日快乐'] },
];

export const FAMILY_NAMES = ['王', '李', '张', '刘', '陈', '杨', '欧阳'];
export const GIVEN_NAMES = ['伟', '芳', '秀英', '子涵', '浩然', '静', '一诺'];
export const FOREIGN_NAMES = ['Zoë Müller', "Seán O'Brien", 'José García', 'Aiko 佐藤', 'Ada Okafor'];
export const CITIES = [
  { city: '杭州', country: 'cn' },
  { city: '深圳', country: 'cn' },
  { city: '成都', country: 'cn' },
  { city: '上海', country: 'cn' },
  { city: 'Singapore', country: 'sg' },
  { city: 'München', country: 'de' },
];
export const GOODS = ['龙井茶', '紫砂壶', '丝绸围巾', '机械键盘', '竹筷', '宣纸', 'Rice cooker', 'Desk lamp'];
export const FINISHES = ['经典款', '礼盒装', 'Mini'];
export const COLOURS = ['红', '青', '墨', 'white'];
export const NOTES = [null, null, null, '请放在门口', '周末送货 🎁', 'Ring twice,\nthen "wait"'];
