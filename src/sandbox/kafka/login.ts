import type { SaslConversation } from './accounts.js';

/** Tracks one connection's SASL login. A connection that never logs in is still served. */
export class Login {
  /** After a handshake of version 0, tokens come in bare frames and not in SaslAuthenticate requests. */
  state: 'free' | 'bare tokens' | 'wrapped tokens' | 'refused' = 'free';
  private conversation: SaslConversation | undefined;

  begin(conversation: SaslConversation | undefined, handshakeVersion: number): void {
    this.conversation = conversation;
    this.state = !conversation ? 'refused' : handshakeVersion === 0 ? 'bare tokens' : 'wrapped tokens';
  }

  /** Returns undefined if the login is refused. */
  answer(token: Buffer): Buffer | undefined {
    const step = this.conversation?.next(token.toString());
    if (step?.value === undefined) {
      this.state = 'refused';
      return undefined;
    }
    if (step.done) this.state = 'free';
    return Buffer.from(step.value);
  }
}
