import { typeOfDeclaration } from '../../../src/core/declared-type.js';
import { cellOf, KINDS, reading } from './column-kinds.js';
import { ddl, insert, remove, table, update } from './harness.js';

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const STEMS = ['c', 'Order', 'a b', "o'k", '列', 'x.y'];

/** Runs random statements on a real server, and tells the changes that its binlog would hold. */
export class LiveSource {
  changes = [];
  /** By name. `key` holds some of `columns`. */
  tables = new Map();
  /** The statements that a mirror may halt at. */
  private readonly risky = new Set();
  private readonly shapes = new Map();
  private serial = 0;

  constructor(
    private readonly sql,
    private seed,
    private readonly isDeclared,
  ) {}

  random(below) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * below);
  }

  isRisky({ sql }) {
    return this.risky.has(sql);
  }

  read(name, server = 'mysql', sql = this.sql, schema = 'shop') {
    const list = this.tables
      .get(name)
      .columns.map((column) => reading(quoted(column.name), typeOfDeclaration(column.kind), server, schema === 'shop'));
    return sql(`SELECT ${list} FROM ${schema}.${name}`);
  }

  /** A statement that the server refuses is not logged, as in life. */
  async step() {
    if (this.tables.size === 0 || (this.tables.size < 3 && this.random(12) === 0)) return this.create();
    const name = this.pick([...this.tables.keys()]);
    return this.random(4) > 0 ? this.changeRow(name) : this.changeSchema(name);
  }

  private pick(list) {
    return list[this.random(list.length)];
  }

  private newColumn() {
    return { name: `${this.pick(STEMS)}${++this.serial}`, kind: this.pick(Object.keys(KINDS)) };
  }

  private value({ kind }) {
    return this.random(5) === 0 ? 'NULL' : this.pick(KINDS[kind][0]);
  }

  private definition(column) {
    const rule = this.pick([' NULL', ' NULL', ' NULL', ' NOT NULL']);
    return `${quoted(column.name)} ${column.kind}${rule}${this.random(2) ? ` DEFAULT ${this.pick(KINDS[column.kind][0])}` : ''}`;
  }

  private async run(sql) {
    return this.sql(sql).then(
      () => true,
      (error) => (error.errno === 1064 ? Promise.reject(error) : false),
    );
  }

  private async ddl(sql, then, isRisky = false) {
    if (!(await this.run(sql))) return;
    this.changes.push(ddl(sql));
    if (isRisky) this.risky.add(sql);
    then();
  }

  private someKey(columns) {
    const candidates = columns.filter(({ kind }) => !/text|blob|400/.test(kind));
    return [...new Set([0, 1].slice(this.random(2)).map(() => this.pick(candidates)))].filter(Boolean);
  }

  private create() {
    const name = `t${++this.serial}`;
    const columns = [{ name: 'id', kind: 'int' }, this.newColumn(), this.newColumn(), this.newColumn()];
    const key = this.pick([[], [columns[0]], this.someKey(columns)]);
    const parts = columns.map(
      (column) => `${quoted(column.name)} ${column.kind} ${key.includes(column) ? '' : 'NULL'}`,
    );
    if (key.length > 0) parts.push(`PRIMARY KEY (${key.map((column) => quoted(column.name))})`);
    return this.ddl(`CREATE TABLE ${name} (${parts}) CHARSET utf8mb4`, () => this.tables.set(name, { columns, key }));
  }

  private changeSchema(name) {
    const of = this.tables.get(name);
    const [column, fresh, other] = [this.pick(of.columns), this.newColumn(), `t${++this.serial}`];
    const alter = (clause, then, isRisky) => this.ddl(`ALTER TABLE ${name} ${clause}`, then, isRisky);
    const old = quoted(column.name);
    const wider = this.pick(KINDS[column.kind][1]) ?? column.kind;
    const key = this.random(4) ? this.someKey(of.columns) : [];
    const rekey = [
      of.key.length > 0 && 'DROP PRIMARY KEY',
      key.length > 0 && `ADD PRIMARY KEY (${key.map((part) => quoted(part.name))})`,
    ];
    const add = () =>
      alter(`ADD ${this.definition(fresh)}`, () => of.columns.push(fresh), /timestamp/.test(fresh.kind));
    const widen = () => alter(`MODIFY ${old} ${wider} NULL`, () => Object.assign(column, { kind: wider }));
    const drop = () => {
      of.columns = of.columns.filter((kept) => kept !== column);
      of.key = of.key.filter((kept) => kept !== column);
    };
    const onTable = [
      () => this.ddl(`TRUNCATE ${name}`, () => {}),
      () => this.ddl(`DROP TABLE ${name}`, () => this.tables.delete(name)),
      () => this.ddl(`RENAME TABLE ${name} TO ${other}`, () => this.tables.set(other, of).delete(name)),
    ];
    return this.pick([
      add,
      add,
      widen,
      widen,
      () => alter(`DROP ${old}`, drop),
      () => alter(`RENAME COLUMN ${old} TO ${quoted(fresh.name)}`, () => Object.assign(column, { name: fresh.name })),
      () => alter(`CHANGE ${old} ${this.definition(fresh)}`, () => Object.assign(column, fresh), true),
      () =>
        alter(
          rekey.filter(Boolean).join(),
          () => Object.assign(of, { key }),
          key.some(({ kind }) => /timestamp/.test(kind)),
        ),
      this.pick(onTable),
    ])();
  }

  private async changeRow(name) {
    const { columns } = this.tables.get(name);
    const column = this.pick(columns);
    const one = `ORDER BY RAND(${this.random(99)}) LIMIT 1`;
    const add = `INSERT INTO ${name} VALUES (${columns.map((each) => this.value(each))})`;
    const set = `UPDATE ${name} SET ${quoted(column.name)} = ${this.value(column)} ${one}`;
    const gone = await this.read(name);
    if (!(await this.run(this.pick([add, add, add, set, set, `DELETE FROM ${name} ${one}`])))) return;
    const made = (await this.read(name)).filter((row) => {
      const index = gone.findIndex((other) => JSON.stringify(other) === JSON.stringify(row));
      return index < 0 || !gone.splice(index, 1);
    });
    const [before, after] = [gone[0], made[0]].map((row) =>
      row?.map((text, i) => cellOf(text, typeOfDeclaration(columns[i].kind))),
    );
    const of = this.shapeOf(name, [before, after]);
    if (before || after)
      this.changes.push(!before ? insert(of, ...after) : after ? update(of, before, after) : remove(of, ...before));
  }

  /** Alibaba tells text from bytes only in a value, and a decoder that has just started has seen none. */
  private shapeOf(name, images) {
    const { columns, key } = this.tables.get(name);
    const kinds = Object.fromEntries(columns.map((column) => [column.name, column.kind]));
    const made = table(name, kinds, key.length > 0 ? key.map((column) => column.name) : null, this);
    made.columns.forEach((column, i) => {
      const isUnseen = images.every((image) => (image?.[i] ?? null) === null);
      if (!this.isDeclared && isUnseen && /text|binary/.test(column.type)) column.type = 'unknown';
    });
    const id = JSON.stringify(made);
    return this.shapes.get(id) ?? this.shapes.set(id, made).get(id);
  }
}
