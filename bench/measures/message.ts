import type { RowImages, SourceTable } from '../../src/sandbox/events.js';
import { spreadOf } from '../report/statistics.js';
import { coldPass, RELAY, startersOf } from './drain.js';
import { type Bench, type Findings, repeat, type Target } from './measure.js';

const MIB = 2 ** 20;
const MESSAGE_BYTES = 100 * MIB;
const TABLE: SourceTable = {
  database: 'shop',
  name: 'notes',
  columns: [
    { name: 'id', declared: 'int' },
    { name: 'note', declared: 'longtext' },
  ],
  key: ['id'],
};
/** A small row takes about 70 bytes of the message, with its note. */
const KINDS = [
  { title: '1,500,000 rows', rows: 1_500_000, noteBytes: 41 },
  { title: 'one row', rows: 1, noteBytes: MESSAGE_BYTES },
];

/** The most that a new process holds while it turns one message, in fragments, into JSON lines. */
export async function message(bench: Bench): Promise<Findings> {
  const { rig, format, effort } = bench;
  const targets: Target[] = [];
  for (const { title, rows, noteBytes } of KINDS) {
    const topic = await rig.emptyTopic(format);
    // The search for the start ends at these, as it does in any real log.
    await topic.appendTransactions([topic.stream.heartbeat(), ...topic.stream.take(100)]);
    const [begin, statement, commit] = topic.stream.eventsOf(1);
    const note = 'Leave it "at" the door. '.repeat(noteBytes / 24 + 1).slice(0, noteBytes);
    const images = Array.from({ length: rows }, (_, id): RowImages => ({ before: null, after: { id, note } }));
    const insert = { ...statement, kind: 'rows', op: 'insert', table: TABLE, rows: images } as const;
    await topic.appendTransactions([topic.stream.encode([begin, insert, commit])]);
    if (topic.valueBytes < MESSAGE_BYTES) throw new Error(`The message has only ${topic.valueBytes} bytes.`);
    const peaks = await repeat(effort.fewerRuns, async () => {
      const relay = await startersOf(bench)[RELAY]();
      return ((await relay.during(() => coldPass(relay, rig, topic))).peakMegabytes * 1e6) / MIB;
    });
    const name = `peak memory in MiB for a message of 100 MiB with ${title}`;
    targets.push({ name, value: spreadOf(peaks), bound: { atMost: 400 } });
  }
  return { figures: {}, targets };
}
