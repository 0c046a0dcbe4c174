# What `npm run build` bundles for Function Compute. The variables are read when the function runs.
name: shop
source:
  format: alibaba-avro
  brokers: ${DTS_BROKERS}
  topic: ${DTS_TOPIC}
  group: ${DTS_GROUP}
  user: ${DTS_USER}
  password: ${DTS_PASSWORD}
state:
  type: mysql
  url: ${STATE_URL}
alerts:
  webhook: ${ALERT_WEBHOOK}
sinks:
  hook:
    type: webhook
    url: ${WEBHOOK_URL}
    secret: ${WEBHOOK_SECRET}
