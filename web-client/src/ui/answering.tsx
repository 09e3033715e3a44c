// How a card that the agent waits on sends its answer.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

import { codeOf, explain, isCutOff } from "./calls.js";
import { ignoreDoubleClick } from "./controls.js";
import { focusMessageBox } from "./focus.js";
import { Notice } from "./layout.js";
import { toast } from "./toasts.js";

const NOT_WAITING = ["approval-not-found", "question-not-found"];
const TOO_LATE = "This no longer waited for an answer here. The chat shows the one that counted.";
const ELSEWHERE = "This server does not wait for an answer. If another process runs the session, answer there.";
const UNCONFIRMED = "The connection was lost. If this is still here once it is back, answer again.";

export type Answering = ReturnType<typeof useAnswering>;

/**
 * The card goes when the session's state says so, and not when a reply comes. So a lost reply is
 * told inside the card, which takes the doubt with it if the answer did arrive.
 */
export function useAnswering() {
  const isSent = useSignal(false);
  const problem = useSignal("");
  const ref = useRef<HTMLElement>(null);
  const hasAnswered = useRef(false);
  useLayoutEffect(() => {
    const card = ref.current!;
    return () => {
      // It was not waiting elsewhere after all: another tab had just answered.
      if (problem.peek() === ELSEWHERE) toast(TOO_LATE);
      if (hasAnswered.current) focusMessageBoxFrom(card);
    };
  }, []);

  return {
    /** For the card's element. */
    card: { ref, onClickCapture: ignoreDoubleClick("footer button") },
    isSent,
    problem,
    async send(answer: () => Promise<unknown>): Promise<void> {
      if (isSent.value) return;
      isSent.value = hasAnswered.current = true;
      problem.value = "";
      try {
        await answer();
      } catch (error) {
        const [isLost, isLate] = [isCutOff(error), NOT_WAITING.includes(codeOf(error) ?? "")];
        isSent.value = false;
        problem.value = isLost ? UNCONFIRMED : isLate ? ELSEWHERE : explain(error);
        // A card that has gone can show nothing.
        if (!ref.current && !isLost) toast(isLate ? TOO_LATE : problem.value);
      }
    },
  };
}

/** Goes first in the card's footer. */
export function AnswerStatus({ answering: { isSent, problem } }: { answering: Answering }) {
  if (problem.value) return <Notice tone="warn">{problem.value}</Notice>;
  return isSent.value ? <Sending /> : null;
}

export function Sending() {
  return (
    <span class="sending hint" role="status">
      <span class="spinner" /> Sending
    </span>
  );
}

/** Moves the focus out of a card that is going, unless the user has put it elsewhere meanwhile. */
export function focusMessageBoxFrom(card: Element): void {
  const focused = document.activeElement;
  if (focused === document.body || card.contains(focused)) focusMessageBox();
}
