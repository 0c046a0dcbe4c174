// A relay over a source whose statements and transactions are divided among partitions, as a vendor would.
import { Binlog } from '../../support/binlog.js';
import { startOperator } from './operator.js';

const rowsOf = (op, table, rows) => ({ kind: 'rows', op, table, rows });
export const inserts = (table, ...rows) =>
  rowsOf(
    'insert',
    table,
    rows.map((after) => ({ before: null, after })),
  );
export const updates = (table, before, after) => rowsOf('update', table, [{ before, after }]);
export const deletes = (table, before) => rowsOf('delete', table, [{ before, after: null }]);
export const statement = (sql) => ({ kind: 'ddl', database: 'shop', sql });

export async function startLogged(server, capture, sink = {}, { division, ...top } = {}) {
  const relay = await startOperator(server, capture, sink, top);
  const binlog = new Binlog(relay.source, division);
  let transactions = 0;

  /** Returns the events of a transaction, and does not send them. */
  function logged(...bodies) {
    const transaction = ++transactions;
    return [{ kind: 'begin' }, ...bodies, { kind: 'commit' }].map((body) => binlog.event({ ...body, transaction }));
  }

  /** Calls until no sink has stopped at a limit, and returns the first problem. */
  async function drain(afterCall = () => {}) {
    binlog.send([binlog.checkpoint()]);
    for (;;) {
      const { problems, partitions } = await relay.report();
      await afterCall();
      const isBounded = partitions.some(({ sinks }) => sinks.some(({ status }) => status === 'bounded'));
      if (problems.length > 0 || !isBounded) return problems[0];
    }
  }

  return {
    ...relay,
    binlog,
    logged,
    drain,
    commit: (...bodies) => binlog.send(logged(...bodies)),
    ddl: (...statements) => binlog.send(statements.map((sql) => binlog.event(statement(sql)))),
  };
}
