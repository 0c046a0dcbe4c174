# What `npm run build` bundles for SCF. The variables are read when the function runs.
name: shop
source:
  format: tencent-protobuf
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
