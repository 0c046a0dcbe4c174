import { request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import type { Clock } from '../core/clock.js';
import { DEFAULT_ALERTS, type Plan } from '../core/plan.js';
import { COUNT, parseNumber } from '../core/values.js';
import type { Alerts } from '../relay/parts.js';
import { parseUrl } from '../sinks/webhook/settings.js';

export function wireAlerts(settings: NonNullable<Plan['alerts']>, relay: string, clock: Clock): Alerts {
  const {
    webhook,
    lagSeconds = DEFAULT_ALERTS.lagSeconds,
    headroomSeconds = DEFAULT_ALERTS.headroomSeconds,
  } = settings;
  const url = webhook === undefined ? undefined : parseUrl(webhook, 'alerts.webhook');
  return {
    lagSeconds: parseNumber(lagSeconds, 'alerts.lagSeconds', COUNT),
    headroomSeconds: parseNumber(headroomSeconds, 'alerts.headroomSeconds', COUNT),
    send:
      url &&
      (({ firing, resolved }, signal) => {
        const lines = [
          ...firing.map(({ message }) => message),
          ...resolved.map(({ message }) => `Resolved: ${message}`),
        ];
        // Table names come from outside, and chat services read <…> as a link or a mention.
        const text = [`dts-relay "${relay}"`, ...new Set(lines)].join('\n').replaceAll('<', '‹');
        return post(
          url,
          JSON.stringify({ text, relay, at: new Date(clock.now()).toISOString(), firing, resolved }),
          signal,
        );
      }),
  };
}

function post(url: URL, body: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' }, agent: false, signal };
    (url.protocol === 'https:' ? requestHttps : requestHttp)(url, options, (reply) => {
      const status = reply.statusCode ?? 0;
      reply.destroy();
      if (status >= 200 && status < 300) resolve();
      else reject(new Error(`${url.origin} answered ${status}`));
    })
      .on('error', reject)
      .end(body);
  });
}
