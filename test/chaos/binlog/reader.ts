import { deepEqual } from 'node:assert/strict';
import { cellReader } from './cells.js';
import { BinlogParser } from './parser.js';

/** Reads MariaDB's binlog files into the events that the sandbox's encoders take. */
export class BinlogReader {
  #parser = new BinlogParser();
  #shapes = new WeakMap();
  #tables = [];
  #transaction;
  /** The files are numbered as one. */
  #position = 0;

  /**
   * `catalogs` has the tables as each transaction with DDL left them, since a binlog does not hold declarations.
   * Each row also has `promised`: its images as they must come out of the relay.
   */
  async *events(file, catalogs) {
    const start = this.#position;
    for await (const { time, end, gtid, sql, database, ...rows } of this.#parser.read(file)) {
      this.#position = start + end;
      this.#transaction = gtid ?? this.#transaction;
      this.#tables = catalogs.get(gtid) ?? this.#tables;
      const place = { time, position: this.#position, transaction: this.#transaction };
      if (gtid !== undefined) yield { kind: 'begin', ...place };
      else if (sql === undefined) yield { ...this.#rowsEvent(rows), ...place };
      else if (sql === 'COMMIT') yield { kind: 'commit', ...place };
      else if (!sql.startsWith('SAVEPOINT')) yield { kind: 'ddl', database, sql, ...place };
    }
  }

  stop() {
    this.#parser.stop();
  }

  #rowsEvent({ op, table: [database, name, names, key], included, rows }) {
    const table = this.#tables.find((other) => other.database === database && other.name === name);
    if (!this.#shapes.has(table)) {
      deepEqual([names, key.map((index) => names[index])], [table.columns.map((column) => column.name), table.key]);
      this.#shapes.set(table, table.columns.map(cellReader));
    }
    const readers = this.#shapes.get(table);
    const read = (cells, side) => {
      if (!cells) return [null, null];
      const [logged, promised] = [{}, {}];
      included[side].forEach((column, i) => {
        const cell = cells[i] === null ? null : readers[column].logged(cells[i]);
        logged[names[column]] = cell;
        promised[names[column]] = cell === null ? null : readers[column].promised(cell);
      });
      return [logged, promised];
    };
    const images = rows.map((row) => ({ insert: [null, row], update: row, delete: [row, null] })[op].map(read));
    const rowOf = ([before, after]) => ({
      before: before[0],
      after: after[0],
      promised: { before: before[1], after: after[1] },
    });
    return { kind: 'rows', op, table, rows: images.map(rowOf) };
  }
}
