// What in a session is worth telling a person who is not looking at it.

import type { FinishReason, SessionEvent, SessionState } from "../../../generated/types.js";

export interface News {
  /** The same in every tab that shows the session. */
  id: string;
  /** It quotes nothing of the conversation, since a notification may show on a locked screen. */
  text: string;
  /** For the tab's title. What waits for the person has none, since the title marks that anyway. */
  label?: string;
}

const ENDINGS: Record<FinishReason, [label: string, text: string]> = {
  completed: ["Finished", "The agent has finished."],
  error: ["Failed", "The turn failed."],
  aborted: ["Stopped", "The turn was stopped."],
  blocked: ["Stopped", "A hook or plugin stopped the turn."],
  "max-tokens": ["Cut short", "The answer ran out of output tokens."],
  interrupted: ["Interrupted", "The harness stopped during the turn."],
};

/** How the last turn ended, if that was after the event `since`, and then all that waits for the person. */
export function newsOf(session: SessionState, events: SessionEvent[], since: number): News[] {
  const { status, queue, approvals, questions } = session;
  const news: News[] = [];
  const ended = (turn: number, reason: FinishReason) => {
    const [label, text] = ENDINGS[reason];
    news.push({ id: `turn ${turn}`, label, text });
  };
  const end = events.findLast((event) => event.type === "turn/end");
  // The agent has not finished while another turn runs or waits.
  const goesOn = status !== "idle" || queue.length > 0;
  if (end && end.seq > since && !(end.reason === "completed" && goesOn)) ended(end.turn, end.reason);
  // The end of a turn whose process died is logged only by the next prompt.
  const step = status === "interrupted" && events.findLast((event) => event.type === "step/start");
  if (step) ended(step.turn, "interrupted");

  for (const { id } of approvals) news.push({ id: `approval ${id}`, text: "The agent needs your approval." });
  for (const { id, questions: asked } of questions) {
    const isPlan = asked.some(({ document }) => document !== undefined);
    news.push({ id: `question ${id}`, text: isPlan ? "A plan waits for your review." : "The agent has a question." });
  }
  return news;
}
