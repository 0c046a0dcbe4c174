import type { FormatName } from '../core/change.js';
import { AlibabaEncoder } from './alibaba-encoder.js';
import type { Encoder } from './events.js';
import { TencentEncoder } from './tencent-encoder.js';

export interface EncoderOptions {
  /** This applies only to Tencent, since Alibaba never splits a message. */
  readonly fragmentBytes?: number;
}

/** Each partition needs its own encoder. */
export function createEncoder(format: FormatName, { fragmentBytes }: EncoderOptions = {}): Encoder {
  return format === 'alibaba-avro' ? new AlibabaEncoder() : new TencentEncoder(fragmentBytes);
}
