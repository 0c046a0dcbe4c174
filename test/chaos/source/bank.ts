// Double-entry accounts. Every transaction leaves the sum of all balances at 0, and no part of one does.

export const BANK = 'bank';
export const ACCOUNT_TABLES = ['checking', 'savings', 'vouchers'];
/** All three servers accept these. The mirrors are given them too, so that they have the source's foreign key. */
export const BANK_TABLES = [
  `CREATE TABLE ${BANK}.customers (id int PRIMARY KEY, opened int NOT NULL)`,
  `CREATE TABLE ${BANK}.checking (id int PRIMARY KEY, customer int NOT NULL, balance bigint NOT NULL,
    FOREIGN KEY (customer) REFERENCES ${BANK}.customers (id) ON DELETE CASCADE ON UPDATE CASCADE)`,
  `CREATE TABLE ${BANK}.savings (id int PRIMARY KEY, balance bigint NOT NULL)`,
  `CREATE TABLE ${BANK}.vouchers (id int PRIMARY KEY, balance bigint NOT NULL)`,
];

const CUSTOMERS = 40;
const SAVINGS_ACCOUNTS = 100;

/** Chooses the statements of the bank's transactions. It asks the server which accounts exist. */
export class Bank {
  #sql;
  #dice;
  #serial = 1000;

  constructor(sql, dice) {
    [this.#sql, this.#dice] = [sql, dice];
  }

  opening() {
    return [
      `INSERT INTO ${BANK}.customers SELECT seq, 0 FROM seq_1_to_${CUSTOMERS}`,
      `INSERT INTO ${BANK}.checking SELECT seq, 1 + seq % ${CUSTOMERS}, 50 FROM seq_1_to_${2 * SAVINGS_ACCOUNTS}`,
      `INSERT INTO ${BANK}.savings SELECT seq, -100 FROM seq_1_to_${SAVINGS_ACCOUNTS}`,
    ];
  }

  next() {
    const kinds = [this.transfer, this.transfer, this.#transferAndRenumber, this.#reopen, this.#payInterest];
    return this.#dice.pick(kinds).call(this);
  }

  async transfer() {
    const amount = 1 + this.#dice.below(1_000_000);
    const [from, to] = this.#dice.oneIn(2) ? ['checking', 'savings'] : ['savings', 'checking'];
    return [await this.#credit(from, -amount), await this.#credit(to, amount)];
  }

  /** One transaction of about this many rows. It issues vouchers, or redeems all that were issued. */
  async large(rows) {
    const [[issued]] = await this.#sql(`SELECT COALESCE(SUM(balance), 0) FROM ${BANK}.vouchers`);
    return issued === '0'
      ? [await this.#credit('savings', -rows), `INSERT INTO ${BANK}.vouchers SELECT seq, 1 FROM seq_1_to_${rows}`]
      : [`DELETE FROM ${BANK}.vouchers`, await this.#credit('checking', issued)];
  }

  /** The changes of an account are in one partition before its key changes, and in another after it. */
  async #transferAndRenumber() {
    const [table, amount] = [this.#dice.pick(['checking', 'savings']), 1 + this.#dice.below(1000)];
    const [old, fresh] = [await this.#anyId(table), ++this.#serial];
    return [
      await this.#credit(table === 'savings' ? 'checking' : 'savings', -2 * amount),
      `UPDATE ${BANK}.${table} SET balance = balance + ${amount} WHERE id = ${old}`,
      `UPDATE ${BANK}.${table} SET id = ${fresh} WHERE id = ${old}`,
      `UPDATE ${BANK}.${table} SET balance = balance + ${amount} WHERE id = ${fresh}`,
      `UPDATE ${BANK}.customers SET id = ${fresh} WHERE id = ${await this.#anyId('customers')}`,
    ];
  }

  /** The binlog lacks the accounts that the cascade removes. A new account that overtook the delete would be removed too. */
  async #reopen() {
    const customer = await this.#anyId('customers');
    const [[held]] = await this.#sql(`SELECT SUM(balance) FROM ${BANK}.checking WHERE customer = ${customer}`);
    const accounts = [held, -7, 3, 4].map((balance) => `(${++this.#serial}, ${customer}, ${balance})`);
    return [
      `DELETE FROM ${BANK}.customers WHERE id = ${customer}`,
      `INSERT INTO ${BANK}.customers VALUES (${customer}, ${this.#serial})`,
      `INSERT INTO ${BANK}.checking VALUES ${accounts}`,
    ];
  }

  async #payInterest() {
    const count = 1 + this.#dice.below(SAVINGS_ACCOUNTS);
    return [
      `UPDATE ${BANK}.savings SET balance = balance + 1 ORDER BY id LIMIT ${count}`,
      await this.#credit('checking', -count),
    ];
  }

  async #credit(table, amount) {
    return `UPDATE ${BANK}.${table} SET balance = balance + ${amount} WHERE id = ${await this.#anyId(table)}`;
  }

  async #anyId(table) {
    const [[id]] = await this.#sql(`SELECT id FROM ${BANK}.${table} ORDER BY RAND(${this.#dice.below(1e6)}) LIMIT 1`);
    return id;
  }
}
