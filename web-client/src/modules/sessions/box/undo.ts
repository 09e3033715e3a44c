// `/undo` gives its prompt back as the Changes tab does: once the log says that the turn is undone. Its reply has
// the text too, but that may be lost, or come after a `/redo`.

import { pastPromptsOf } from "../changes/past-prompts.js";
import type { Store } from "../store.js";

/** Keeps the prompt of the turn that `/undo` is about to take back, if there is one. */
export async function keepUndoablePrompt(store: Store, sessionId: string, signal: AbortSignal) {
  const turn = await undoableTurn(store, sessionId, signal);
  return turn === undefined ? undefined : pastPromptsOf(store, sessionId).keepForUndo(turn, { signal });
}

async function undoableTurn(store: Store, sessionId: string, signal: AbortSignal): Promise<number | undefined> {
  for await (const list of store.changes.watch(sessionId, 1, { signal })) return list.undoableTurn;
  return undefined;
}
