// `/undo` gives its prompt back as the Changes tab does: once the log says that the turn is undone. Its reply has
// the text too, but that may be lost, or come after a `/redo`.

import { pastPromptsOf } from "../changes/past-prompts.js";
import type { Store } from "../store.js";

export interface KeptPrompt {
  text: string;
  /** For an undo that was refused. */
  drop(): void;
}

/** Keeps the prompt of the turn that `/undo` is about to take back, if there is one. */
export async function keepUndoablePrompt(store: Store, sessionId: string, signal: AbortSignal) {
  const turn = await undoableTurn(store, sessionId, signal);
  if (turn === undefined) return undefined;
  const { prompts } = await store.changes.preview(sessionId, turn, { signal });
  const [text, images] = [prompts.map((it) => it.text).join("\n\n"), prompts.flatMap((it) => it.images)];
  // It was a prompt, and the space keeps it from running as a command.
  const guard = (await store.runsCommand(sessionId, text, images.length > 0, { signal })) ? " " : "";
  signal.throwIfAborted();
  const past = pastPromptsOf(store, sessionId);
  // If it is being edited, the edit returns in its place.
  const isEdited = past.kept.value[turn]?.messageId !== undefined;
  if (!isEdited) past.keep(turn, { text: guard + text, images });
  return { text, drop: () => void (isEdited || past.keep(turn, undefined)) } satisfies KeptPrompt;
}

async function undoableTurn(store: Store, sessionId: string, signal: AbortSignal): Promise<number | undefined> {
  for await (const list of store.changes.watch(sessionId, 1, { signal })) return list.undoableTurn;
  return undefined;
}
