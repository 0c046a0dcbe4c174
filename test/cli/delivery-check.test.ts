import { expect, it } from 'vitest';
import { checkDelivery } from '../../src/cli/demo/delivery-check.js';
import { Source } from '../support/source.js';

const events = [new Source('alibaba-avro').insertEvent(3)];
const arrived = (ids) => ids.map((id) => ({ op: 'insert', table: 'orders', before: null, after: { note: 'n', id } }));

it.each([
  [[1, 2, 3], { lost: 0, repeated: 0, different: 0 }],
  [[1, 2], { lost: 1, repeated: 0, different: 0 }],
  [[1, 2, 3, 3], { lost: 0, repeated: 1, different: 1 }],
  [[2, 1, 3], { lost: 0, repeated: 0, different: 2 }],
])("the demo's count of %j against three rows is %j", (ids, expected) => {
  expect(checkDelivery(events, arrived(ids))).toEqual({ written: 3, delivered: ids.length, ...expected });
});
