import type { KafkaRecord, RecordList } from '../../core/broker.js';
import type { Bookmark } from '../../core/format.js';
import { type Message, type Messages, RecordField } from '../../core/messages.js';

/** Holds one record, its decoded message, and the decoder's state before and after it. */
export interface DecodedRecord {
  readonly record: KafkaRecord;
  readonly message: Message | undefined;
  readonly before: Bookmark | undefined;
  readonly after: Bookmark | undefined;
  /** It counts as this many bytes in a buffer. */
  readonly size: number;
}

/** Says that the records from the index `first` on are those of `list` from `place` on. */
interface Run {
  readonly first: number;
  readonly list: RecordList;
  readonly place: number;
  readonly before: Bookmark | undefined;
}

/** Holds the records that were decoded in one go. It makes the objects for one only when that is asked for. */
export class DecodedRecords {
  private readonly runs: Run[] = [];
  /** This is the decoder's state after each record. */
  private readonly bookmarks: (Bookmark | undefined)[];
  private readonly made = new Map<number, DecodedRecord>();

  constructor(readonly messages: Messages) {
    this.bookmarks = new Array(messages.shards.length);
  }

  get length(): number {
    return this.messages.length;
  }

  /** The records that are added next follow each other in the list, from this place on. */
  beginRun(list: RecordList, place: number, before: Bookmark | undefined): void {
    if (this.runs.at(-1)?.first === this.length) this.runs.pop();
    this.runs.push({ first: this.length, list, place, before });
  }

  /** Ends the record that `messages` has begun. */
  add(after: Bookmark | undefined): void {
    this.bookmarks[this.length] = after;
    this.messages.endRecord();
  }

  /** Counts the records before this offset. */
  countBefore(offset: number): number {
    let low = 0;
    for (let high = this.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.messages.ofRecord(middle, RecordField.OFFSET) < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  bytesBetween(from: number, to: number): number {
    const { messages } = this;
    return messages.ofRecord(to, RecordField.BYTES_BEFORE) - messages.ofRecord(from, RecordField.BYTES_BEFORE);
  }

  bookmarkBefore(index: number): Bookmark | undefined {
    const run = this.runOf(index);
    return index === run.first ? run.before : this.bookmarks[index - 1];
  }

  between(from: number, to: number): DecodedRecord[] {
    const records: DecodedRecord[] = [];
    for (let index = from; index < to; index++) records.push(this.make(index));
    return records;
  }

  /** It keeps what it has made, since a cursor may stop many times within one large message. */
  at(index: number): DecodedRecord {
    const record = this.made.get(index) ?? this.make(index);
    this.made.set(index, record);
    return record;
  }

  /**
   * Returns as few of the records from `from` to just before `to` as move a cursor as all of them would. Of neighbours that
   * have the same shard and time and no heartbeat, those are the last one, and the last that has a change.
   */
  essence(from: number, to: number): DecodedRecord[] {
    const { messages } = this;
    const kept: DecodedRecord[] = [];
    let needsChange = false;
    for (let index = to - 1; index >= from; index--) {
      const isLast = index === to - 1 || !this.isLikeNext(index);
      if (!isLast && !needsChange) continue;
      needsChange =
        messages.ofRecord(index, RecordField.FIRST_CHANGE) === messages.ofRecord(index + 1, RecordField.FIRST_CHANGE);
      if (isLast || !needsChange) kept.push(this.make(index));
    }
    return kept.reverse();
  }

  private isLikeNext(index: number): boolean {
    const { messages } = this;
    const time = messages.ofRecord(index, RecordField.TIME);
    return (
      time >= 0 &&
      time === messages.ofRecord(index + 1, RecordField.TIME) &&
      messages.ofRecord(index, RecordField.HEARTBEAT) < 0 &&
      messages.ofRecord(index + 1, RecordField.HEARTBEAT) < 0 &&
      messages.shards[index] === messages.shards[index + 1]
    );
  }

  private runOf(index: number): Run {
    const { runs } = this;
    let low = 0;
    for (let high = runs.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if ((runs[middle] as Run).first <= index) low = middle;
      else high = middle - 1;
    }
    return runs[low] as Run;
  }

  private make(index: number): DecodedRecord {
    const { first, list, place } = this.runOf(index);
    return {
      record: list.at(place + index - first) as KafkaRecord,
      message: this.messages.messageAt(index),
      before: this.bookmarkBefore(index),
      after: this.bookmarks[index],
      size: this.bytesBetween(index, index + 1) | 0,
    };
  }
}
