import { setTimeout as sleep } from 'node:timers/promises';
import { withSql } from './servers.js';
import { ACCOUNT_TABLES, BANK } from './source/bank.js';

/** It is one statement, so both servers answer it from one snapshot. */
const SUM = `SELECT SUM(balance), SUM(ABS(balance))
  FROM (${ACCOUNT_TABLES.map((table) => `SELECT balance FROM ${BANK}.${table}`).join(' UNION ALL ')}) AS accounts`;
const PAUSE_MS = 10;
const RECONNECT_MS = 100;

/** Keeps summing a mirror's balances, past its proxy. The function that it returns stops it, and reads one last sum. */
export function startReader(name, server, sums, log) {
  let isStopped = false;
  const read = async (sql) => {
    const [[sum, size]] = await sql(SUM);
    if (sums.note(name, sum, size)) log(`${name}: the balances sum to ${sum}`);
  };
  const reading = (async () => {
    while (!isStopped) {
      // A fault may restart the server at any moment.
      await withSql(server, async (sql) => {
        for (; !isStopped; await sleep(PAUSE_MS)) await read(sql);
      }).catch(() => sleep(RECONNECT_MS));
    }
  })();
  return async () => {
    isStopped = true;
    await reading;
    await withSql(server, read);
  };
}
