// Changes to the message box that do not disturb whoever is typing in it.

import { useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

import { commandName } from "./commands.js";
import { draftOf, returnedTo } from "./drafts.js";

/**
 * Puts returned texts into the box, and keeps the caret where it is in what was typed. They wait while a character
 * is being composed, since any change would make the input method type that character again. They also wait while
 * the box holds a command, which they would turn into a prompt.
 */
export function useTyping(sessionId: string, box: RefObject<HTMLTextAreaElement | null>) {
  const isComposing = useSignal(false);
  const [draft, returned] = [draftOf(sessionId), returnedTo(sessionId)];
  const mustWait = () => isComposing.value || draft.value === "/" || commandName(draft.value) !== undefined;
  const isReady = returned.value.length > 0 && !mustWait();

  const insert = () => {
    const element = box.current;
    if (!element || mustWait() || returned.peek().length === 0) return;
    const { value, selectionStart, selectionEnd } = element;
    const prefix = joined(returned.peek(), value);
    draft.value = element.value = prefix + value;
    returned.value = [];
    const shift = element.value.length - value.length;
    element.setSelectionRange(selectionStart + shift, selectionEnd + shift);
  };
  // Later, since in Korean the key that ends one syllable begins the next.
  useLayoutEffect(() => void (isReady && setTimeout(insert)), [isReady, returned.value]);
  useLayoutEffect(() => {
    const life = new AbortController();
    box.current!.addEventListener("compositionstart", () => (isComposing.value = true), { signal: life.signal });
    box.current!.addEventListener("compositionend", () => (isComposing.value = false), { signal: life.signal });
    return () => life.abort();
  }, []);

  return {
    /** The texts that wait for a character to be finished, or for a command to leave the box. */
    held: mustWait() ? returned.value : [],
    /** Finishes a character, which a tap on a button does not. */
    finishCharacter() {
      if (isComposing.peek()) box.current!.blur();
      box.current!.focus();
    },
  };
}

function joined(texts: string[], typed: string): string {
  const isAlone = texts.length === 1 && !typed;
  // Otherwise all that follows a command would become its arguments, and might run in the shell.
  const guard = !isAlone && commandName(texts[0]!) ? " " : "";
  return guard + texts.join("\n\n") + (typed ? "\n\n" : "");
}
