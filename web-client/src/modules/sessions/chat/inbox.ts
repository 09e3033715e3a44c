// A prompt that a hook blocks never becomes a message, so its text is found only in the log of the queue.

/** The data of `agent/inbox/spliced`. */
interface Splice {
  target: string;
  start: number;
  removedCount?: number;
  inserted?: { source: { kind: string }; content: { text?: string }[] }[];
  outcome?: string;
}

export class Inbox {
  /** Each message's text, if a person wrote it and it was queued on this page of the history. */
  readonly #queues = new Map<string, (string | undefined)[]>();

  /** Gives the prompts that a turn took with this change. */
  apply(data: unknown): string[] {
    const { target, start, removedCount = 0, inserted = [], outcome } = data as Splice;
    const queue = this.#queues.get(target) ?? [];
    this.#queues.set(target, queue);
    queue.length = Math.max(queue.length, start);
    const texts = inserted.map(({ source, content }) =>
      source.kind === "user" ? content.map(({ text }) => text).join("") : undefined,
    );
    const removed = queue.splice(start, removedCount, ...texts);
    return outcome === "canceled" ? [] : removed.flatMap((text) => text || []);
  }
}
