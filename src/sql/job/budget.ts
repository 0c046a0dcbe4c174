import { childrenOf, type Expression } from '../expression/index.js';
import { JobFault, type Place } from './fault.js';

const MAX_TERMS = 1_000_000;
const CHARACTERS_A_TERM = 8;

/** Limits the size of the whole job. A few views that each use the previous one twice can expand beyond any memory. */
export class Budget {
  private left = MAX_TERMS;

  spend(terms: number, place: Place): void {
    this.left -= terms;
    if (this.left < 0)
      throw new JobFault(place, 'The job is too large once its views are written out.', 'Simplify it, or split it.');
  }

  spendOnText(text: string, place: Place): void {
    this.spend(1 + text.length / CHARACTERS_A_TERM, place);
  }

  spendOn(node: Expression, place: Place): void {
    this.spendOnText(node.kind === 'literal' ? node.text : node.kind === 'column' ? node.name : '', place);
    for (const child of childrenOf(node)) this.spendOn(child, place);
  }
}
