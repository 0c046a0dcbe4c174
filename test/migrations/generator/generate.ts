import type { Player } from '../player.js';
import type { Mirror } from '../relay.js';
import { type Attempt, alterPartitions, alterTable, alterUnseen, otherStatement } from './alter.js';
import { createTable } from './create.js';
import { weighted } from './forms.js';
import { type Subject, subjectOf } from './holes.js';
import { changeRows } from './rows.js';
import { Session } from './session.js';
import { swapByHand } from './swap-by-hand.js';
import { swapByTool } from './swap-by-tool.js';

export interface Observer {
  /** The server did not accept a migration. */
  refused(forms: readonly string[], reason: string | undefined): void;
  /** `mirrors` were running when it came, and have their outcomes. The first tables and rows have no `forms`. */
  judged(forms: readonly string[] | undefined, mirrors: readonly Mirror[]): void;
}

const MOST_MIGRATIONS = 12;
/** A source that is ahead makes this many migrations before the stream has the first. It divides `MOST_MIGRATIONS`. */
const MIGRATIONS_AHEAD = 3;
const MOST_TABLES = 4;

export async function generate(player: Player, seed: number, observer: Observer): Promise<void> {
  const session = new Session(player, seed);
  const { dice } = session;
  const { isAhead, withSource } = player.options;
  const check = () => player.play({ directive: 'check', text: '' });

  await session.run('CREATE DATABASE annex');
  if (dice.oneIn(4)) await session.changeSettings();
  const wanted = dice.pick([1, 2, 2, 3]);
  while ((await session.tables()).length < wanted) await createTable(session, !dice.oneIn(4));
  await check();
  observer.judged(undefined, player.mirrors);

  for (let count = 0; count < MOST_MIGRATIONS && player.running.length > 0; count++) {
    const { running } = player;
    if (dice.oneIn(8)) await session.changeSettings();
    const before = await session.tables();
    const { forms, subject } = await migrate(session, observer);
    const writesDuringCall = withSource && !isAhead && count % 2 === seed % 2;
    if (!isAhead && !writesDuringCall) await check();
    const touched = (await session.tables()).filter(
      ({ name }) => name === subject?.table.name || !before.some((table) => table.name === name) || dice.oneIn(4),
    );
    const write = () => changeRows(session, touched);
    await (writesDuringCall ? player.playDuringCall(write) : write());
    if (!isAhead || (count + 1) % MIGRATIONS_AHEAD === 0) await check();
    observer.judged(forms, running);
  }
}

/** Tries migrations until the server accepts one. */
async function migrate(session: Session, observer: Observer): Promise<{ forms: readonly string[]; subject?: Subject }> {
  const { dice } = session;
  const create = async (): Promise<Attempt> => ({ forms: ['CREATE TABLE'], isAccepted: await createTable(session) });
  for (let tries = 0; tries < 200; tries++) {
    const tables = await session.tables();
    const subject = tables.length > 0 ? await subjectOf(session, dice.pick(tables)) : undefined;
    const kinds = [
      [70, alterTable],
      [15, otherStatement],
      [subject?.partitioning ? 30 : 1, alterPartitions],
      [tables.length < MOST_TABLES ? 5 : 0, create],
      [6, swapByTool],
      [3, swapByHand],
      [0.5, alterUnseen],
    ] as const;
    session.lastRefusal = undefined;
    const { forms, isAccepted } = await (subject ? weighted(dice, kinds) : create)(session, subject);
    if (isAccepted) return { forms, subject };
    observer.refused(forms, session.lastRefusal);
  }
  throw new Error(`The source accepts no migration. The last was ${session.lastRefusal}`);
}
