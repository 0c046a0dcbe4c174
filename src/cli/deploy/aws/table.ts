import { configError } from '../../../core/errors.js';
import { hasVariable, type StatePlan } from '../../../core/plan.js';
import { arnOf } from '../../../sinks/aws/options.js';
import { fillTemplate } from '../templates.js';
import { allow, type PolicyStatement } from './role.js';

const ACTIONS = ['dynamodb:GetItem', 'dynamodb:PutItem'];

interface TableParts {
  readonly resources: Record<string, object>;
  readonly conditions?: Record<string, object>;
  readonly statements: PolicyStatement[];
  /** If the stack supplies the table's name, this holds the variable for it. */
  readonly environment: Record<string, object>;
}

export function tableParts(state: StatePlan, mayCreate: boolean): TableParts {
  if (state.type !== 'dynamodb') return { resources: {}, statements: [], environment: {} };
  const table = fillTemplate('table.yml').toJS().Resources.StateTable;

  const variable = /^\$\{(\w+)\}$/.exec(state.table)?.[1];
  if (variable && mayCreate) {
    return {
      resources: { StateTable: table },
      statements: [{ Effect: 'Allow', Action: ACTIONS, Resource: { 'Fn::GetAtt': ['StateTable', 'Arn'] } }],
      environment: { [variable]: { Ref: 'StateTable' } },
    };
  }
  const isArn = /^arn:[\w-]+:dynamodb:[\w-]+:\d{12}:table\/[\w.-]+$/.test(state.table);
  if (!isArn && !/^[\w.-]{3,255}$/.test(state.table)) {
    throw configError(
      'state.table does not name one table, so the role cannot be limited to it.',
      'Write its name: 3 to 255 letters, digits, ".", "_" and "-". Or, without --no-table, write ${NAME} alone and the stack names it.',
    );
  }
  const region = state.region === undefined || hasVariable(state.region) ? undefined : state.region;
  const statements = [allow({ actions: ACTIONS, resource: arnOf('dynamodb', 'table', state.table, region) })];
  if (isArn || !mayCreate) return { resources: {}, statements, environment: {} };

  const named = { ...table, Properties: { TableName: state.table, ...table.Properties } };
  if (region === undefined) return { resources: { StateTable: named }, statements, environment: {} };
  return {
    // A stack creates tables only in its own region. In any other region than the state's, the table would be unused.
    conditions: { StateIsInThisRegion: { 'Fn::Equals': [{ Ref: 'AWS::Region' }, region] } },
    resources: { StateTable: { ...named, Condition: 'StateIsInThisRegion' } },
    statements,
    environment: {},
  };
}
