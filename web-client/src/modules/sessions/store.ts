import { signal } from "@preact/signals";

import type { Methods } from "../../generated/services/sessions/SessionService.api.js";
import type { SessionDefaults, SessionItem, SessionList } from "../../generated/types.js";
import { CommandRunner } from "./commands.js";

/** What the parts of this module share. */
export class Store {
  readonly sessions: Methods;
  readonly defaults = signal<SessionDefaults>();
  /** The newest sessions, as the sidebar last saw them. */
  readonly recent = signal<SessionItem[]>([]);
  readonly #runners = new Map<string, CommandRunner>();

  constructor(sessions: Methods) {
    this.sessions = sessions;
  }

  commandsOf(sessionId: string): CommandRunner {
    if (!this.#runners.has(sessionId)) this.#runners.set(sessionId, new CommandRunner(this.sessions, sessionId));
    return this.#runners.get(sessionId)!;
  }

  async loadDefaults(options?: { signal: AbortSignal }): Promise<void> {
    this.defaults.value = await this.sessions.defaults(options);
  }

  /** The list of sessions. Each opening reads the defaults too, since a restarted host may have a key or another model. */
  async *watch(limit: number, options: { signal: AbortSignal }): AsyncIterable<SessionList> {
    await this.loadDefaults(options);
    for await (const list of this.sessions.watch({ limit }, options)) {
      this.recent.value = list.items;
      yield list;
    }
  }
}
