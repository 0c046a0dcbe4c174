import { variablesOf } from '../../config/secrets.js';
import type { Plan } from '../../core/plan.js';

/** Returns notes for the platforms on which we provide neither a secret store nor alarms. */
export function environmentNotes(plan: Plan): string[] {
  const variables = variablesOf(plan);
  const notes = variables.length > 0 ? [`Export these before you deploy: ${variables.join(', ')}.`] : [];
  if (plan.alerts?.webhook === undefined) notes.push('Warning: without alerts.webhook, nobody is told of a halt.');
  if (plan.state.type === 'dynamodb') {
    notes.push('Warning: this platform has no AWS credentials for DynamoDB. Prefer state.type postgres or mysql.');
  }
  return notes;
}
