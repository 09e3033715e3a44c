// A prompt that the model never gets does not become a message, so its text is found only in the log of the queue.

import type { ImageInfo, QueuedMessage } from "../../../generated/types.js";

/** The data of `agent/inbox/spliced`. */
interface Splice {
  target: string;
  start: number;
  removedCount?: number;
  inserted?: { id: string; source: { kind: string }; content: Block[] }[];
  outcome?: string;
  droppedBy?: string;
}

interface Block {
  text?: string;
  attachment?: { attachmentId: string; mediaType: string; name?: string };
}

export interface QueuedPrompt {
  id: string;
  text: string;
  images: ImageInfo[];
}

/** What one change did to people's prompts. Those that went back to their sender are in none of these. */
interface Moves {
  queued: QueuedPrompt[];
  taken: QueuedPrompt[];
  dropped: QueuedPrompt[];
}

export class Inbox {
  /** Each message, if a person wrote it and it was queued on this page of the history. */
  readonly #queues = new Map<string, (QueuedPrompt | undefined)[]>();
  #leaving: QueuedMessage[] = [];

  /** Names the messages that the next changes remove, and that were queued before this page of the history. */
  expect(leaving: QueuedMessage[]): void {
    this.#leaving = [...leaving];
  }

  apply(data: unknown): Moves {
    const { target, start, removedCount = 0, inserted = [], outcome, droppedBy } = data as Splice;
    const queue = this.#queues.get(target) ?? [];
    this.#queues.set(target, queue);
    queue.length = Math.max(queue.length, start + removedCount);
    const added = inserted.map((it) => (it.source.kind === "user" ? promptOf(it.id, it.content) : undefined));
    const slots = Array.from(queue.splice(start, removedCount, ...added), (it) => it ?? this.#nextLeaving(target));
    const removed = slots.filter((prompt) => !!prompt);
    return {
      queued: added.filter((prompt) => !!prompt),
      taken: outcome ? [] : removed,
      dropped: outcome && !droppedBy ? removed : [],
    };
  }

  #nextLeaving(target: string): QueuedPrompt | undefined {
    const at = this.#leaving.findIndex(({ delivery }) => (delivery === "steer") === (target === "next-step"));
    if (at < 0) return undefined;
    const { messageId, text, images = [] } = this.#leaving.splice(at, 1)[0]!;
    return { id: messageId, text, images };
  }
}

function promptOf(id: string, content: Block[]): QueuedPrompt {
  const images = content.flatMap(({ attachment: it }) => (it ? { ...it, id: it.attachmentId } : []));
  return { id, text: content.map(({ text }) => text).join(""), images };
}
