import { variablesOf } from '../../../config/secrets.js';
import { configError } from '../../../core/errors.js';
import { DEFAULT_ALERTS, hasVariable, type Plan } from '../../../core/plan.js';
import { COUNT, parseNumber } from '../../../core/values.js';
import { type Deployment, timerEvents } from '../platforms.js';
import { fillTemplate } from '../templates.js';
import { allow, sinkPermissions } from './role.js';
import { iamToFetch, placesOf } from './secrets.js';
import { tableParts } from './table.js';

export interface AwsFlags {
  readonly secret?: readonly string[];
  readonly table?: boolean;
}

type Resources = Record<string, object>;

/** Lambda sets these variables itself. */
const OWN_VARIABLE = /^AWS_(?:REGION|DEFAULT_REGION|LAMBDA_\w+)$/;

/** Writes `stack.json`, which holds the parts of `serverless.yml` that follow from the plan. */
export async function awsDeployment(
  plan: Plan,
  { secret = [], table: mayCreate = true }: AwsFlags,
): Promise<Deployment> {
  const relay = literal(plan.name, 'name');
  const table = tableParts(plan.state, mayCreate);
  const fetched = variablesOf(plan).filter(
    (name) => !Object.hasOwn(table.environment, name) && !OWN_VARIABLE.test(name),
  );
  const places = [...placesOf(relay, fetched, secret)];
  const sinks = await sinkPermissions(plan);
  const statements = [...table.statements, ...places.map(([, place]) => allow(iamToFetch(place))), ...sinks.statements];

  const stack = {
    environment: {
      ...table.environment,
      ...Object.fromEntries(places.map(([name, place]) => [`${name}_FROM`, place])),
    },
    statements: [...new Map(statements.map((statement) => [JSON.stringify(statement), statement])).values()],
    resources: {
      Conditions: table.conditions,
      Resources: { ...table.resources, ...schedules(plan), ...alarms(plan), ...dashboard(relay) },
    },
  };
  const notes = places.map(([name, place]) => `The function reads ${name} from ${place}.`);
  return { files: { 'stack.json': `${JSON.stringify(stack, null, 2)}\n` }, notes: [...notes, ...sinks.warnings] };
}

function literal(setting: string, key: string): string {
  if (!hasVariable(setting)) return setting;
  throw configError(`${key} uses a variable, but the alarms need its value now.`, 'Write the value itself.');
}

function schedules({ concurrency }: Plan): Resources {
  const resources: Resources = {};
  for (const [share, event] of timerEvents(concurrency).entries()) {
    const { ScheduleRole, Schedule } = fillTemplate('schedule.yml', { event }).toJS().Resources;
    Object.assign(resources, { ScheduleRole, [`Schedule${share}`]: Schedule });
  }
  return resources;
}

function alarms({ name, alerts = {} }: Plan): Resources {
  const { lagSeconds = DEFAULT_ALERTS.lagSeconds, headroomSeconds = DEFAULT_ALERTS.headroomSeconds } = alerts;
  const seconds = (setting: string, key: string): number => parseNumber(literal(setting, key), key, COUNT);
  const values = {
    relay: name,
    lagSeconds: seconds(lagSeconds, 'alerts.lagSeconds'),
    headroomSeconds: seconds(headroomSeconds, 'alerts.headroomSeconds'),
  };
  const { Resources, EveryAlarm, Alarms } = fillTemplate('alarms.yml', values).toJS();
  for (const [id, own] of Object.entries<object>(Alarms)) {
    Resources[id] = { Type: 'AWS::CloudWatch::Alarm', Properties: { ...EveryAlarm, ...own } };
  }
  return Resources;
}

function dashboard(relay: string): Resources {
  const graphs: { title: string; stat: string; metrics: string[] }[] = fillTemplate('dashboard.yml').toJS();
  const metric = (name: string): string[] =>
    name.startsWith('Lambda.')
      ? ['AWS/Lambda', name.slice('Lambda.'.length), 'FunctionName', '${RelayLambdaFunction}']
      : ['DtsRelay', name, 'Relay', relay];
  const widgets = graphs.map(({ title, stat, metrics }) => ({
    type: 'metric',
    width: 8,
    height: 6,
    properties: { title, stat, period: 60, region: '${AWS::Region}', metrics: metrics.map(metric) },
  }));
  const DashboardBody = { 'Fn::Sub': JSON.stringify({ widgets }) };
  return { Dashboard: { Type: 'AWS::CloudWatch::Dashboard', Properties: { DashboardBody } } };
}
