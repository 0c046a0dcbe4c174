import { GzipFile } from './gzip-file.js';

const MIB = 1024 * 1024;
/** These limits are for all partitions together, which all flush in a call's last three seconds. */
const TOTAL = { bytes: 32 * MIB, files: 1024 };
const PER_PARTITION = { bytes: 16 * MIB, files: 256 };
/** Text is gathered before it is compressed, since short pieces compress badly. */
const TEXT_SHARE = 1 / 8;

export interface StoredObject {
  /** The key is relative to the prefix. */
  readonly key: string;
  readonly body: Buffer;
}

interface OpenFile {
  readonly gzip: GzipFile;
  readonly first: string;
  last: string;
}

/** Buffers the lines of one partition that are not yet stored. */
export class PartitionBuffer {
  private readonly open = new Map<string, OpenFile>();
  /** These files are finished, so that a second attempt puts the same bytes under the same name. */
  private readonly sealed = new Set<StoredObject>();
  private readonly maxBytes: number;
  private readonly maxFiles: number;
  private packedBytes = 0;
  private textBytes = 0;

  constructor(
    private readonly partition: number,
    partitionCount: number,
  ) {
    this.maxBytes = Math.min(PER_PARTITION.bytes, TOTAL.bytes / partitionCount);
    this.maxFiles = Math.min(PER_PARTITION.files, Math.ceil(TOTAL.files / partitionCount));
  }

  get isFull(): boolean {
    return this.packedBytes >= this.maxBytes || this.open.size + this.sealed.size >= this.maxFiles;
  }

  add(folder: string, sequence: string, line: string): void {
    let file = this.open.get(folder);
    if (!file) {
      file = { gzip: new GzipFile(), first: sequence, last: sequence };
      this.open.set(folder, file);
    }
    file.last = sequence;
    file.gzip.add(line);
    // A JavaScript string can take two bytes a character.
    this.textBytes += line.length * 2;
    if (this.textBytes < this.maxBytes * TEXT_SHARE) return;
    for (const { gzip } of this.open.values()) this.packedBytes += gzip.pack();
    this.textBytes = 0;
  }

  /** Finishes the open files, and lists all that is still to be stored. */
  seal(): StoredObject[] {
    for (const [folder, { gzip, first, last }] of this.open) {
      const { body, hash } = gzip.finish();
      // The same offsets can give other lines once `tables`, a filter or the output has changed. The name includes the
      // hash of the lines, so an object can be replaced only by an identical one.
      this.sealed.add({ key: `${folder}${this.partition}_${first}_${last}_${hash}.jsonl.gz`, body });
      this.open.delete(folder);
    }
    const objects = [...this.sealed];
    this.textBytes = 0;
    this.packedBytes = objects.reduce((sum, { body }) => sum + body.length, 0);
    return objects;
  }

  forget(object: StoredObject): void {
    if (this.sealed.delete(object)) this.packedBytes -= object.body.length;
  }
}
