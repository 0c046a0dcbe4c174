# Where the relay runs. `dts-relay build` derives the rest from relay.yaml, into dist/lambda/stack.json.
service: $name
configValidationMode: error

provider:
  name: aws
  stage: prod
  region: $region
  runtime: nodejs24.x
  architecture: arm64
  logRetentionInDays: 30
  versionFunctions: false
  # These subnets must reach the subscription, DynamoDB, SSM and the sinks.
  vpc: $network
  environment: ${file(dist/lambda/stack.json):environment}
  iam:
    role:
      statements: ${file(dist/lambda/stack.json):statements}

package:
  excludeDevDependencies: false
  patterns: ["!**", dist/lambda/index.js, dist/lambda/index.cache, dist/lambda/package.json]

functions:
  relay:
    handler: dist/lambda/index.handler
    memorySize: 1024
    # As long as the schedule's period, so that calls neither pile up nor leave a backlog idle.
    timeout: 60
    # The next tick is the retry.
    maximumRetryAttempts: 0
    maximumEventAge: 60

resources:
  - ${file(dist/lambda/stack.json):resources}
  - Resources:
      AlarmRecipient:
        Type: AWS::SNS::Subscription
        Properties:
          TopicArn:
            Ref: AlarmTopic
          Protocol: email
          Endpoint: $email
