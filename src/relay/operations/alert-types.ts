export interface Alerts {
  readonly lagSeconds: number;
  readonly headroomSeconds: number;
  readonly channel?: AlertChannel;
}

export interface AlertUpdate {
  readonly firing: readonly Alert[];
  readonly resolved: readonly Alert[];
}

export interface AlertChannel {
  /** Divides the alerts into parts that each fit in one message. */
  split(update: AlertUpdate): AlertUpdate[];
  /** Throws if the message did not arrive, or was refused. */
  send(update: AlertUpdate, signal: AbortSignal): Promise<void>;
}

export type Alert = {
  readonly kind: 'halted' | 'failing' | 'lag' | 'headroom' | 'silent' | 'warning' | 'repair' | 'test';
  readonly partition?: number;
  readonly sink?: string;
  readonly table?: string;
  readonly message: string;
  /** For a halt at a former destination, this holds that destination and the time when a call last used it. */
  readonly refused?: { readonly destination: string | undefined; readonly at: number };
};
