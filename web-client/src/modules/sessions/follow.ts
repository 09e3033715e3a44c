import { batch, signal } from "@preact/signals";

import type { Methods } from "../../generated/services/sessions/SessionService.api.js";
import type { SessionEvent, SessionState, SessionUpdate } from "../../generated/types.js";
import { watch } from "../../ui/calls.js";
import { Transcript } from "./chat/transcript.js";

/** A fast model sends hundreds of chunks a second; they are drawn together. */
const DRAW_EVERY_MS = 40;

/** The newest part of one session, kept up to date. */
export class FollowedSession {
  readonly id: string;
  readonly state = signal<SessionState>();
  readonly error = signal<unknown>();
  readonly transcript = signal(new Transcript([]));
  /** Without chunks. */
  readonly events = signal<SessionEvent[]>([]);
  readonly hasMore = signal(false);

  readonly #sessions: Methods;
  #waiting: SessionUpdate[] = [];
  #resting = false;

  constructor(sessions: Methods, id: string) {
    this.#sessions = sessions;
    this.id = id;
  }

  /** Returns what stops it. */
  follow(): () => void {
    const life = new AbortController();
    void watch((options) => this.#sessions.follow(this.id, options), {
      signal: life.signal,
      onItem: (update) => {
        this.#waiting.push(update);
        if (!this.#resting) this.#draw();
      },
      onError: (error) => (this.error.value = error),
    });
    return () => life.abort();
  }

  /** Fetches the page before the oldest event, and returns what shows it. */
  async fetchEarlier(): Promise<() => void> {
    const transcript = this.transcript.value;
    const { events, hasMore } = await this.#sessions.history(this.id, { before: this.events.value[0]?.seq });
    return () => {
      // After a new snapshot, the page would no longer adjoin.
      if (transcript !== this.transcript.value) return;
      transcript.prepend(events);
      this.events.value = [...events, ...this.events.value];
      this.hasMore.value = hasMore;
    };
  }

  #draw(): void {
    const updates = this.#waiting.splice(0);
    this.#resting = updates.length > 0;
    if (this.#resting) setTimeout(() => this.#draw(), DRAW_EVERY_MS);
    batch(() => updates.forEach((update) => this.#apply(update)));
  }

  #apply(update: SessionUpdate): void {
    const whole = update.events.filter(({ type }) => type !== "assistant/chunk");
    if (update.type === "snapshot") {
      this.transcript.value = new Transcript(update.events);
      this.events.value = whole;
      this.hasMore.value = update.hasMore;
      this.error.value = undefined;
    } else {
      this.transcript.value.append(update.events);
      if (whole.length > 0) this.events.value = [...this.events.value, ...whole];
    }
    if (update.state) this.state.value = update.state;
  }
}
