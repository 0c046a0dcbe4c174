import type { TableName } from '../../../core/change.js';
import type { CheckedTables, LoadedTable, TableLoads } from '../../../core/mirror.js';
import { sourceTime } from '../../position/cursor.js';
import type { CheckSettings } from '../../relay.js';
import { idOf } from '../jobs.js';
import type { Round } from '../round.js';
import { Scanner } from './scanner.js';
import type { CheckState, Finding, Tally } from './state.js';
import { judge } from './verdicts.js';

const DEFINITIONS_A_ROUND = 100;
/** No further table is compared while the findings that wait for the stream hold this many keys. */
const MAX_WAITING_KEYS = 5000;
/** A stream without heartbeats has brought all that it will once it has stood still for this long. */
const STILL_MS = 3000;
/** A round waits this long for the stream to pass its findings. Otherwise the next round judges them. */
const WAIT_SECONDS = 5;
const POLL_MS = 500;

type CheckedTable = CheckedTables['tables'][number];

/** Does a part of one round of the standing check: first definitions, and then rows in key order. */
export class Checker {
  private readonly mirror: TableLoads;
  private readonly equalAt = new Map<string, CheckState['equalAt'][number]>();
  private tables: readonly CheckedTable[] = [];
  private scanning: { readonly id: string; readonly scanner: Scanner } | undefined;

  constructor(
    private readonly round: Round,
    private readonly settings: CheckSettings,
    private stored: CheckState,
  ) {
    this.mirror = round.route.sink.tableLoads as TableLoads;
    for (const entry of stored.equalAt) this.equalAt.set(idOf({ database: entry[0], name: entry[1] }), entry);
  }

  get state(): CheckState {
    return { ...this.stored, equalAt: [...this.equalAt.values()] };
  }

  /** Returns the time at which the round goes on, unless it has ended. */
  async run(isNewRound: boolean): Promise<number | undefined> {
    const { round, settings } = this;
    const { tables, isNew } = await this.mirror.checkedTables(round.signal);
    this.tables = tables.toSorted((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
    const ids = new Set(tables.map(idOf));
    for (const id of this.equalAt.keys()) if (!ids.has(id)) this.equalAt.delete(id);
    this.change({ findings: this.stored.findings.filter(({ table }) => ids.has(idOf(table))) });
    if (tables.length === 0) return undefined;
    if (isNewRound) {
      const definitions = Math.min(tables.length, DEFINITIONS_A_ROUND);
      this.change({ left: { rows: settings.rows, tables: tables.length, definitions } });
    }

    await round.readSourceClock();
    for (const finding of this.stored.findings) await this.judgeIfRipe(finding, settings.isAsked || isNew);
    for (let steps = 0; this.hasWork && (steps === 0 || !round.isOver); steps++)
      await (this.left.definitions > 0 ? this.compareDefinition() : this.compareRows());
    if (this.hasWork) return round.call.now;
    const isWorthWaiting = this.stored.findings.some(({ seenAt }) => round.sourceTime <= seenAt + WAIT_SECONDS);
    return isWorthWaiting ? round.call.now + POLL_MS : undefined;
  }

  private get left(): NonNullable<CheckState['left']> {
    return this.stored.left ?? { rows: 0, tables: 0, definitions: 0 };
  }

  private get hasWork(): boolean {
    const { rows, tables, definitions } = this.left;
    const waiting = this.stored.findings.reduce((sum, { suspects }) => sum + suspects.length, 0);
    return definitions > 0 || (rows > 0 && tables > 0 && waiting < MAX_WAITING_KEYS);
  }

  private get offsets(): string {
    return this.round.partitions.map(({ checkpoint }) => checkpoint.position.cursor?.offset).join();
  }

  private change(changes: Partial<CheckState>): void {
    this.stored = { ...this.stored, ...changes };
  }

  private tableAfter(id = ''): CheckedTable {
    return this.tables.find((table) => idOf(table) > id) ?? (this.tables[0] as CheckedTable);
  }

  private async judgeIfRipe(finding: Finding, repairs: boolean): Promise<void> {
    const { round, offsets } = this;
    const { now } = round.call;
    const others = this.stored.findings.filter((other) => other !== finding);
    const hasPassed = round.partitions.every(({ checkpoint: { position } }) => {
      return ((position.cursor && sourceTime(position.cursor)) ?? 0) > finding.seenAt;
    });
    if (!hasPassed && offsets !== finding.offsets)
      return this.change({ findings: [...others, { ...finding, offsets, stillSince: now }] });
    if (!hasPassed && Math.abs(now - finding.stillSince) < STILL_MS) return;
    if (await judge(round, finding, repairs)) await this.noteEqual(finding.table);
    this.change({ findings: others });
  }

  private async compareDefinition(): Promise<void> {
    const table = this.tableAfter(this.stored.lastDefined);
    await this.describe(table);
    this.change({ lastDefined: idOf(table), left: { ...this.left, definitions: this.left.definitions - 1 } });
  }

  /** Returns the table if its definition is the mirror's, and otherwise notes a finding. */
  private async describe({ database, name }: TableName): Promise<LoadedTable | undefined> {
    const { round } = this;
    const table = { database, name };
    const source = await round.backfill.source.describe(table, round.signal);
    const loaded = source && round.loaded(source);
    if (loaded && !(await this.mirror.differenceFrom(loaded, round.signal))) return loaded;
    return void this.addFinding({ table, rows: 0, wrong: 0, suspects: [] }, true);
  }

  private async compareRows(): Promise<void> {
    const table = this.tableAfter(this.stored.lastScanned);
    const id = idOf(table);
    if (this.scanning?.id !== id) {
      const isJudged = this.stored.findings.some((finding) => idOf(finding.table) === id);
      const loaded = isJudged ? undefined : await this.describe(table);
      if (!loaded?.shaped || loaded.source.unusable || !(await this.mirror.hasKey(table, this.round.signal)))
        return this.leave(id);
      this.scanning = { id, scanner: new Scanner(this.round, loaded, table.isWhole) };
    }
    const begun = this.stored.scan && idOf(this.stored.scan.table) === id ? this.stored.scan : undefined;
    const { scan, read, isDone } = await this.scanning.scanner.step(begun, this.left.rows);
    this.change({ scan, left: { ...this.left, rows: this.left.rows - read } });
    if (!isDone) return;
    if (scan.wrong > 0) this.addFinding(scan, undefined);
    else await this.noteEqual(table);
    this.leave(id);
  }

  private leave(id: string): void {
    this.scanning = undefined;
    this.change({ scan: undefined, lastScanned: id, left: { ...this.left, tables: this.left.tables - 1 } });
  }

  private addFinding({ table, rows, wrong, suspects }: Tally, isOfDefinition: true | undefined): void {
    const { round, offsets, stored } = this;
    if (stored.findings.some((other) => idOf(other.table) === idOf(table))) return;
    const moment = { seenAt: round.sourceTime, offsets, stillSince: round.call.now };
    this.change({ findings: [...stored.findings, { table, rows, wrong, suspects, isOfDefinition, ...moment }] });
  }

  private async noteEqual(table: TableName): Promise<void> {
    const { call, signal } = this.round;
    const isSuspected = this.tables.some((other) => other.hasDiffered && idOf(other) === idOf(table));
    if (isSuspected) await this.mirror.noteCheck(table, undefined, signal);
    this.equalAt.set(idOf(table), [table.database, table.name, Math.floor(call.now / 1000)]);
  }
}
