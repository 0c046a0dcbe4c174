import { awaitPort, freePort, HOST } from '../ports.js';
import { planBroker, writeBrokerConfig } from './broker-config.js';
import { operations } from './cluster.js';
import { findInstallation } from './installation.js';
import { formatStorage } from './launch.js';
import { writeJaasFile } from './security.js';
import { startTool } from './tool.js';
import { Workspace } from './workspace.js';

/**
 * One Kafka 4.1 broker, without TLS, that can be killed and started again. `front` is given the SASL listener's port,
 * and answers with the port to advertise in its place.
 */
export async function startLoneBroker(front: (port: number) => Promise<number>) {
  const workspace = new Workspace(findInstallation('4.1.2'));
  const broker = await planBroker(1);
  const controller = `${HOST}:${await freePort()}`;
  const advertised = await front(broker.sasl);
  const plaintext = `${HOST}:${broker.plaintext}`;
  const config = writeBrokerConfig(workspace, broker, {
    'node.id': broker.id,
    'process.roles': 'broker,controller',
    listeners: `PLAINTEXT://${plaintext},SASL_PLAINTEXT://${HOST}:${broker.sasl},CONTROLLER://${controller}`,
    'advertised.listeners': `PLAINTEXT://${plaintext},SASL_PLAINTEXT://${HOST}:${advertised}`,
    'controller.quorum.voters': `${broker.id}@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT',
    'broker.heartbeat.interval.ms': 200,
    // A killed broker cannot register again until this has passed.
    'broker.session.timeout.ms': 2000,
    // Small, so that little has to be checked after a crash.
    'log.segment.bytes': 32 << 20,
  });
  const options = [`-Djava.security.auth.login.config=${writeJaasFile(workspace)}`];
  let running;

  async function launch() {
    running = workspace.startJava('broker', [...options, 'Tethered', 'kafka.Kafka', config]);
    await awaitPort(broker.sasl, workspace.signal);
  }

  try {
    await formatStorage(workspace, config);
    const tool = startTool(workspace, [plaintext]);
    await launch();
    return {
      ...operations(workspace, { bootstrap: { ...broker, sasl: advertised }, tool }),
      async restart() {
        await workspace.killJava(running);
        await launch();
      },
    };
  } catch (cause) {
    await workspace.close();
    throw new Error(`Kafka did not start.\n${workspace.logs()}`, { cause });
  }
}
