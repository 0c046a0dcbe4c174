import { type Clock, sleep } from '../core/clock.js';
import { RelayError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { headOf, isHead } from './packing.js';
import { type Draft, draftKey, isPaged, type PagedHead, pageKeys, readPages } from './pages.js';

const POLL_MS = 50;
/** How long a writer that lost its claim first waits for the other writer, which may have been killed. */
const FIRST_WAIT_MS = 500;

/**
 * One swap of a document that needs several pages. The steps are:
 *
 * 1. Read the draft item, then the head, then the versions of the spare pages.
 * 2. Claim the draft item. This takes it from any other writer, so a killed writer blocks nobody.
 * 3. Write each page, if it still has the version from step 1. A stalled writer read its versions before a later
 *    writer claimed the draft, so it cannot overwrite that writer's pages.
 * 4. Put the new head into the draft item, if the claim still stands. If it does, nobody has overwritten a page.
 * 5. Commit: write the head under the document's own key, if the document still has the caller's version.
 *
 * Only step 5 writes the document's own key, so its version rises by one for each write, as in any other store.
 */
export class PagedWrite {
  /** The version of the draft item after this writer's latest claim. */
  private claim: number | undefined;

  constructor(
    private readonly items: Store,
    private readonly clock: Clock,
    private readonly key: string,
    private readonly version: number | undefined,
    private readonly signal: AbortSignal,
  ) {}

  async run(pages: readonly string[]): Promise<boolean> {
    let waitMs = FIRST_WAIT_MS;
    for (;;) {
      const outcome = await this.attempt(pages);
      if (outcome !== 'interrupted') return outcome === 'written';
      // Two writers that took the claim back at once would interrupt each other for ever.
      if (await this.waitForOtherWriter(waitMs)) waitMs *= 2;
    }
  }

  private async attempt(pages: readonly string[]): Promise<'written' | 'outdated' | 'interrupted'> {
    const { items, key, version, signal } = this;
    const draft = await this.readDraft();
    const current = await items.read(key, signal);
    if (current?.version !== version) return 'outdated';
    if (draft.head && draft.replaces === this.replaces) {
      // That writer can still commit at any moment, so its pages must stay. It may also be dead, so we commit for it.
      await items.swap(key, version, draft.head, signal);
      return 'outdated';
    }

    const set = isHead(current?.value) && isPaged(current.value) && current.value.set === 'a' ? 'b' : 'a';
    const keys = pageKeys(key, set, pages.length);
    const versions = (await readPages(items, keys, signal)).map((page) => page?.version);

    if (!(await this.swapDraft(draft.version, { replaces: this.replaces }))) return 'interrupted';
    const claim = (draft.version ?? 0) + 1;
    this.claim = claim;

    const written = await Promise.all(keys.map((page, i) => items.swap(page, versions[i], pages[i] as string, signal)));
    if (written.includes(false)) return 'interrupted';

    const head: PagedHead = { ...headOf(pages.join('')), set, pages: pages.length, claim };
    if (!(await this.swapDraft(claim, { replaces: this.replaces, head }))) return 'interrupted';

    const isWritten = (await items.swap(key, version, head, signal)) || (await this.wasCommittedByAnother(head));
    // If a person deletes the document later, a draft that was left here could bring it back. The result is known
    // by now, so a failure of this write must not hide it.
    await this.swapDraft(claim + 1, {}).catch(() => false);
    return isWritten ? 'written' : 'outdated';
  }

  private async wasCommittedByAnother(head: PagedHead): Promise<boolean> {
    const current = await this.items.read(this.key, this.signal);
    if (current?.version === this.replaces + 1) {
      return isHead(current.value) && isPaged(current.value) && current.value.claim === head.claim;
    }
    // The version that would tell is gone. To the caller, this is the same as a lost reply.
    throw new RelayError('STATE_UNAVAILABLE', {
      message: `The state "${this.key}" changed twice during a write, so it is not known whether the write took place.`,
      nextStep: 'A call tries again by itself. After a command, look at "dts-relay status" before you repeat it.',
    });
  }

  /** Waits while another writer is writing pages for the same version. Answers whether the time ran out. */
  private async waitForOtherWriter(mostMs: number): Promise<boolean> {
    for (let waitedMs = 0; waitedMs < mostMs; waitedMs += POLL_MS) {
      const { version, replaces, head } = await this.readDraft();
      if (version === this.claim || replaces !== this.replaces || head) return false;
      await sleep(this.clock, POLL_MS, this.signal);
      if (this.signal.aborted) {
        throw new RelayError('STATE_UNAVAILABLE', {
          message: `The state "${this.key}" was not saved in time, because another process was writing it.`,
          nextStep: 'A call tries again by itself. After a command, run it again.',
        });
      }
    }
    return true;
  }

  private get replaces(): number {
    return this.version ?? 0;
  }

  private async readDraft(): Promise<Draft & { readonly version: number | undefined }> {
    const stored = await this.items.read(draftKey(this.key), this.signal);
    return { ...(stored?.value as Draft | undefined), version: stored?.version };
  }

  private swapDraft(version: number | undefined, draft: Draft): Promise<boolean> {
    return this.items.swap(draftKey(this.key), version, draft, this.signal);
  }
}
