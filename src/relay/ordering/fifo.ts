/** A queue whose front is removed in constant time. `Array.shift` moves every element of a long array. */
export class Fifo<T> {
  private items: T[] = [];
  private start = 0;

  get length(): number {
    return this.items.length - this.start;
  }

  /** Counts from the front. */
  at(index: number): T | undefined {
    return this.items[this.start + index];
  }

  push(item: T): void {
    this.items.push(item);
  }

  /** It may keep the array, so the caller must not use that again. */
  pushAll(items: T[]): void {
    this.items = this.length === 0 ? items : this.items.slice(this.start).concat(items);
    this.start = 0;
  }

  /** Returns the first `count` items, and keeps them. */
  first(count: number): T[] {
    return this.items.slice(this.start, this.start + count);
  }

  remove(count: number): void {
    // A removed item can hold a large row, which must not stay in memory.
    this.items.fill(undefined as T, this.start, this.start + count);
    this.start += count;
    if (this.start < this.length) return;
    this.items = this.items.slice(this.start);
    this.start = 0;
  }

  *[Symbol.iterator](): Generator<T> {
    for (let index = this.start; index < this.items.length; index++) yield this.items[index] as T;
  }
}
