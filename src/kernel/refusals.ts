import { MAX_MESSAGE_BYTES, mebibytes } from '../core/limits.js';
import { Refusal } from './layout.js';

const REASONS: Readonly<Record<Refusal, string>> = {
  [Refusal.ENDS_EARLY]: 'it ends too early',
  [Refusal.NEGATIVE_LENGTH]: 'a length is negative',
  [Refusal.LONG_NUMBER]: 'a number is longer than 64 bits',
  [Refusal.BAD_UTF8]: 'text is not valid UTF-8',
  [Refusal.UNKNOWN_BRANCH]: 'a union has an unknown branch',
  [Refusal.NEGATIVE_ENUM]: 'an enum is negative',
  [Refusal.IMAGE_IS_TEXT]: 'a row image is text, not a list of values',
  [Refusal.MORE_VALUES]: 'a row has more values than columns',
  [Refusal.FEWER_VALUES]: 'a row has fewer values than columns',
  [Refusal.LONG_FIELD]: 'a field is longer than its message',
  [Refusal.BAD_FIELD_NUMBER]: 'a field has no valid number',
  [Refusal.UNKNOWN_WIRE_TYPE]: 'a field has the unknown wire type',
  [Refusal.NO_HEADER]: 'an entry has no header',
  [Refusal.PART_TWICE]: 'an entry has one of its parts twice',
  [Refusal.NOT_LZ4]: 'it is not an LZ4 frame',
  [Refusal.UNKNOWN_LZ4_FRAME]: 'its LZ4 frame is of an unknown kind',
  [Refusal.LARGE_LZ4_BLOCK]: 'an LZ4 block is larger than its frame allows',
  [Refusal.FALSE_SNAPPY_LENGTH]: 'a Snappy block has a false length',
  [Refusal.FALSE_SIZE]: 'it does not decompress to the size that it claims',
  [Refusal.BAD_DISTANCE]: 'its compressed data refers to bytes that it does not hold',
  [Refusal.TOO_LARGE]: `it decompresses to more than ${mebibytes(MAX_MESSAGE_BYTES)}`,
  [Refusal.OUT_OF_MEMORY]: 'it does not fit in the memory',
};

/** Reports input that breaks its format's rules. `detail` is a number that ends the reason, if it is not negative. */
export class Refused extends Error {
  constructor(
    readonly refusal: Refusal,
    detail = -1,
  ) {
    super(detail < 0 ? REASONS[refusal] : `${REASONS[refusal]} ${detail}`);
  }
}
