import { Document } from 'yaml';
import { variablesOf } from '../../config/secrets.js';
import { configError } from '../../core/errors.js';
import type { Plan } from '../../core/plan.js';
import { environmentNotes } from './notes.js';
import { type Deployment, PLATFORMS, timerEvents } from './platforms.js';
import { YAML_OPTIONS, yamlText } from './templates.js';

/** Writes the part of `s.yaml` that follows from the plan. The project's own file extends it. */
export function functionComputeDeployment(plan: Plan): Deployment {
  refuseExpandedValues(variablesOf(plan));
  const props = {
    runtime: 'nodejs20',
    handler: PLATFORMS.alibaba.handler,
    timeout: 60,
    // No retry is needed, because the timer calls the function again.
    asyncInvokeConfig: { maxAsyncRetryAttempts: 0, maxAsyncEventAgeInSeconds: 60 },
    environmentVariables: Object.fromEntries(variablesOf(plan).map((name) => [name, `\${env('${name}')}`])),
    triggers: timerEvents(plan.concurrency).map((payload, share) => ({
      triggerName: `share-${share}`,
      triggerType: 'timer',
      qualifier: 'LATEST',
      triggerConfig: { cronExpression: '@every 1m', enable: true, payload },
    })),
  };
  const template = new Document({ edition: '3.0.0', resources: { relay: { component: 'fc3', props } } }, YAML_OPTIONS);
  template.commentBefore = ' Written by dts-relay build.';
  return { files: { 'derived.yaml': yamlText(template) }, notes: environmentNotes(plan) };
}

/** `npm run deploy` builds and deploys in one shell, so we can see the values that Serverless Devs will read. */
function refuseExpandedValues(variables: readonly string[]): void {
  const name = variables.find((variable) => /\$\{.*\}/s.test(process.env[variable] ?? ''));
  if (name === undefined) return;
  throw configError(
    `The value of ${name} holds "\${…}", which Serverless Devs would replace while it deploys.`,
    'Choose a value without it. In a URL, write "$" as %24.',
  );
}
