import type { KafkaRecord } from '../../core/broker.js';
import { type Fragment, follows, fragmentOf, MAX_RUN_MS, sequenceOf, shardOf } from './fragments.js';

type HeadVerdict = 'head' | 'broken' | 'lost' | undefined;

/** Searches backwards from a fragment for an unbroken run of fragments that begins with the first one, the head. */
export function headSearch(record: KafkaRecord, fragment: Fragment): (earlier: KafkaRecord) => HeadVerdict {
  const shard = shardOf(record);
  let wantedIndex = fragment.index - 1;
  let laterSequence = sequenceOf(record);
  let sawLower = false;

  function judge(earlier: KafkaRecord): HeadVerdict {
    const sequence = sequenceOf(earlier);
    // A run can continue across a restart of the count, and the numbers then prove nothing.
    if (
      sequence !== undefined &&
      laterSequence !== undefined &&
      laterSequence !== 1 &&
      !follows(laterSequence, sequence)
    ) {
      // Another number may be a duplicate, with the wanted fragment still before it. Nothing is before a restart at 1.
      sawLower ||= sequence < laterSequence;
      return sequence === 1 ? 'broken' : undefined;
    }
    laterSequence = sequence;
    if (earlier.value === null) return undefined;
    const { index, total } = fragmentOf(earlier.value);
    if (index !== wantedIndex || total !== fragment.total) return 'broken';
    return wantedIndex-- === 0 ? 'head' : undefined;
  }

  return (earlier) => {
    if (record.timestamp - earlier.timestamp > MAX_RUN_MS) return sawLower ? 'broken' : 'lost';
    if (shardOf(earlier) !== shard) return undefined;
    try {
      return judge(earlier);
    } catch {
      return 'broken';
    }
  };
}
