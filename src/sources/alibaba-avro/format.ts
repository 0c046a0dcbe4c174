import type { Format } from '../../core/format.js';
import { AlibabaDecoder } from './decoder.js';

export const format: Format = {
  name: 'alibaba-avro',
  mechanism: 'plain',
  // The broker is a fork of Kafka 1.0, and may advertise more than it can do.
  maxFetchVersion: 6,

  loginName(user, group) {
    if (group === undefined) return user;
    // A trailing hyphen means "no suffix". A user's own Kafka needs the name alone.
    if (user.endsWith('-')) return user.slice(0, -1);
    // An account's name has no hyphen, so a name with a hyphen already has its suffix.
    return user.includes('-') ? user : `${user}-${group}`;
  },

  // DTS indexes the source's seconds. An ordinary Kafka that DTS syncs into indexes milliseconds.
  timeIndexKeys: (unixSeconds) => [unixSeconds, unixSeconds * 1000],

  // The vendor's SDK parses the whole text as a number, and resumes from that time rather than from the offset.
  commitMetadata: (unixSeconds) => unixSeconds?.toString(),

  committedTime(metadata) {
    const seconds = /^([1-9]\d{0,10})(?:[|@]|$)/.exec(metadata)?.[1];
    return seconds === undefined ? undefined : Number(seconds);
  },

  createDecoder: (...settings) => new AlibabaDecoder(...settings),
};
