// What a statement means, apart from any sink. test/migrations/ holds the same module to real servers.
import { describe, expect, it } from 'vitest';
import { updateFacts } from '../../src/schema/facts.js';
import { TableRecords } from '../../src/schema/records.js';
import { followStatement } from '../../src/schema/statements.js';
import { origin } from '../support/changes.js';

const table = (name) => ({ database: 'shop', name });

/** Plays the statements for a sink that holds `t`, and returns the effects of the last. */
async function effectsOf(statements, settings) {
  const registry = new TableRecords();
  const sinkTables = {
    selects: ({ name }) => !/^(?:_|tp_)/.test(name),
    stages: ({ name }) => /^_.*_(?:new|gho)$|^tp_\d+_ogt/.test(name),
    unseen: async () => [],
    holds: async ({ database, name }) => database === 'shop' && name === 't',
  };
  let effects;
  for (const sql of [statements].flat()) {
    effects = await followStatement(
      registry,
      sinkTables,
      { op: 'ddl', database: 'shop', sql, origin, index: 0, settings },
      {},
    );
    updateFacts(registry, table('t'), { hasRows: true });
  }
  return effects;
}
const kindsOf = async (...args) => (await effectsOf(...args)).map(({ kind }) => kind);
const fillOf = async (definition, settings) =>
  (await effectsOf(`ALTER TABLE t ADD n ${definition}`, settings))[0].columns?.[0].fill;

const HARMLESS = [
  'ALTER TABLE t ADD CONSTRAINT u UNIQUE KEY USING BTREE (a(5) DESC, (b + 1)) COMMENT "x" INVISIBLE',
  'ALTER TABLE t ALTER a SET DEFAULT 5, ALTER INDEX i INVISIBLE, DROP CHECK c, RENAME KEY i TO j',
  "ALTER TABLE t ENGINE = InnoDB ROW_FORMAT DYNAMIC, COMMENT 'drop a', ALGORITHM = COPY, LOCK = SHARED",
  'ALTER TABLE t PARTITION BY RANGE COLUMNS (id) (PARTITION p VALUES LESS THAN (MAXVALUE))',
  'ALTER TABLE t REORGANIZE PARTITION p, q INTO (PARTITION r VALUES LESS THAN (9))',
  'ALTER TABLE t RENAME PARTITION p TO q',
  'CREATE UNIQUE INDEX i ON t (a) ALGORITHM = INPLACE',
  'OPTIMIZE LOCAL TABLE t',
];

describe('a statement', () => {
  it.each([
    ...HARMLESS,
    'CREATE DEFINER = a@localhost TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN DELETE FROM t; END',
    'CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW v AS SELECT * FROM t',
    'INSERT INTO other SELECT * FROM t',
    'UPDATE other SET a = (SELECT 1 FROM t)',
    'DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t',
    'FLUSH TABLES t',
    'PURGE RECYCLEBIN',
  ])('has no effect: %s', async (sql) => {
    expect(await effectsOf(sql)).toEqual([]);
  });

  it.each([
    ...HARMLESS,
    'ALTER TABLE t DROP a',
    'ALTER TABLE t ADD n int',
    'TRUNCATE t',
    'DROP TABLE t',
    'RENAME TABLE t TO u',
  ])('is unproven with one more word: %s', async (sql) => {
    expect(await kindsOf(`${sql} WIDGET`)).toEqual(['unproven']);
  });

  it.each([
    'ALTER TABLE t DROP SYSTEM VERSIONING',
    'ALTER TABLE t ENGINE = BLACKHOLE',
    'ALTER TABLE t ADD n widget',
    'ALTER TABLE t TRUNCATE PARTITION ALL',
    'ALTER TABLE other EXCHANGE PARTITION p WITH TABLE t',
    'ALTER TABLE t /*!80000 DROP a */',
    'DELETE a FROM t AS a JOIN other USING (id)',
    "LOAD DATA INFILE 'f' INTO TABLE shop.t",
    'SELECT shop.archive()',
    'XA ROLLBACK 1',
    "SET STATEMENT sql_mode = '' FOR ALTER TABLE t ADD n int",
    'ALTER TABLE t DROP a; ALTER TABLE t DROP b',
    'FLASHBACK TABLE t',
    'TRUNCATE T',
  ])('is unproven: %s', async (sql) => {
    expect(await kindsOf(['CREATE TABLE t (id int)', sql])).toEqual(['unproven']);
  });

  it('is read by the settings that the vendor sends beside it', async () => {
    const path = "text DEFAULT 'a\\nb'";
    expect(await kindsOf(`ALTER TABLE t ADD n ${path}`)).toEqual(['unproven']);
    expect(await fillOf(path, { sqlMode: [] })).toBe('a\nb');
    expect(await fillOf(path, { sqlMode: ['NO_BACKSLASH_ESCAPES'] })).toBe('a\\nb');
    expect([await fillOf('real DEFAULT 1.1'), await fillOf('real DEFAULT 1.5')]).toEqual([undefined, 1.5]);
    expect(await effectsOf('TRUNCATE T', { foldsTableNames: true })).toMatchObject([
      { kind: 'truncated', table: table('t') },
    ]);
    expect(await effectsOf('TRUNCATE T', { foldsTableNames: false })).toMatchObject([{ table: table('T') }]);
  });

  it.each([
    ['int DEFAULT -2.5', '-3'],
    ['decimal(4,1) DEFAULT 5. NOT NULL', '5.0'],
    ['int DEFAULT (2 - 3 * 4)', '-10'],
    ['tinyint DEFAULT (100 + 100)', undefined],
    ['int DEFAULT (7 / 2)', undefined],
    ["char(2) DEFAULT (CONCAT('ab', 'c'))", undefined],
    ['int DEFAULT (id)', undefined],
    ['int DEFAULT 1 DEFAULT 2', undefined],
    ['int NULL NOT NULL', undefined],
    ["varchar(9) DEFAULT _latin1'é'", undefined],
  ])('fills a new %s with %s', async (definition, fill) => {
    expect(await fillOf(definition)).toBe(fill);
  });
});

describe('a swap whose rows are not in the stream', () => {
  const CREATE = 'CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b int, c int, UNIQUE (a, b))';
  const TOOLS = {
    'gh-ost': ['_t_gho', 'CREATE /* gh-ost */ TABLE _t_gho LIKE t'],
    DMS: ['tp_7_ogt_t', 'CREATE TABLE tp_7_ogt_t LIKE t', 'CREATE TABLE tp_7_ogl_t (id int)'],
    'pt-online-schema-change': [
      '_t_new',
      CREATE.replace(' t ', ' _t_new '),
      'CREATE TRIGGER pt_osc_shop_t_ins AFTER INSERT ON t FOR EACH ROW REPLACE INTO `shop`.`_t_new` (id) VALUES (NEW.id)',
    ],
  };
  const swapped = async (copy, statements) =>
    (await kindsOf([CREATE, ...statements, `RENAME TABLE t TO _t_old, ${copy} TO t`])).filter(
      (kind) => kind !== 'dropped',
    );

  describe.each(Object.entries(TOOLS))('by %s', (_, [copy, ...making]) => {
    it.each([
      ['ADD INDEX (b)', []],
      ['ADD n int, DROP c', ['altered']],
      ['ADD UNIQUE (c)', ['unproven']],
      ['ADD CHECK (c > 0)', ['unproven']],
      ['DROP b', ['unproven']],
      ['MODIFY a varchar(9) COLLATE utf8mb4_general_ci', ['unproven']],
      ['DROP c, ADD c int', ['unproven']],
    ])('after %s is %j', async (clauses, kinds) => {
      expect(await swapped(copy, [...making, `ALTER TABLE ${copy} ${clauses}`])).toEqual(kinds);
    });

    it('is unproven by the name alone, or once the table has changed under the copy', async () => {
      expect(await swapped(copy, [`CREATE TABLE ${copy} LIKE t`])).toEqual(['unproven']);
      expect(await swapped(copy, [...making, 'TRUNCATE t'])).toEqual(['unproven']);
    });
  });
});

describe("a statement that the vendor labels with its table's name", () => {
  it('does not take a longer name for a shard of that table', async () => {
    const registry = new TableRecords();
    const sinkTables = { selects: () => true, stages: () => false, holds: async ({ name }) => name === 't' };
    const follow = (sql) =>
      followStatement(registry, sinkTables, { op: 'ddl', database: 'shop', table: 't', sql, origin }, {});
    await follow('ALTER TABLE t ADD FOREIGN KEY (g) REFERENCES t_group (id) ON DELETE CASCADE');
    expect(registry.get(table('t')).foreignKeys[0].parent).toEqual(table('t_group'));
    expect(await follow('TRUNCATE t_0001')).toEqual([{ kind: 'truncated', table: table('t'), isShard: true }]);
    expect((await follow('DROP TABLE t, t_tmp')).map(({ table }) => table.name)).toEqual(['t', 't_tmp']);
  });
});
