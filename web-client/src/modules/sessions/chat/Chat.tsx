import type { SessionState } from "../../../generated/types.js";
import { CopyButton, Fold } from "../../../ui/controls.js";
import { Prose } from "../../../ui/excerpt.js";
import { count, oneLine } from "../../../ui/format.js";
import { Empty, Notice } from "../../../ui/layout.js";
import { Markdown } from "../../../ui/Markdown.js";
import { CommandRow } from "../box/CommandCard.js";
import { sent } from "../box/Composer.js";
import { PromptActions } from "../changes/PromptActions.js";
import type { FollowedSession } from "../follow.js";
import { Images } from "./Images.js";
import { QuestionRow } from "./QuestionRow.js";
import type { Answer, Row } from "./rows.js";
import { Scroller } from "../Scroller.js";
import { ToolCard } from "./ToolCard.js";

export function Chat({ followed, session }: { followed: FollowedSession; session: SessionState }) {
  const { status } = session;
  const undone = new Set<number | undefined>(session.undoneTurns);
  const rows = followed.transcript.value.rows.value.filter(({ turn }) => !undone.has(turn));
  return (
    <Scroller followed={followed} label="Conversation" showEnd={sent.value}>
      <div class="transcript" data-status={status}>
        {rows.map((row) => (
          <RowView key={row.key} row={row} cwd={session.cwd ?? ""} />
        ))}
        {rows.length === 0 && status === "idle" && !followed.hasMore.value && (
          <Empty icon="terminal" title="Nothing here yet">
            <p>Send a message, or set a goal for the agent to work on.</p>
          </Empty>
        )}
        {status === "interrupted" && (
          <Notice tone="warn">The harness stopped during this turn. Send a message to go on.</Notice>
        )}
        <p class="activity" role="status">
          {status === "running" && !isWaiting(session) && (
            <>
              <span class="spinner" /> Working
            </>
          )}
          {status === "idle" && <span class="unseen">The agent is idle.</span>}
        </p>
      </div>
    </Scroller>
  );
}

/** Whether its turn waits for a person. */
export function isWaiting({ approvals, questions }: SessionState): boolean {
  return approvals.length + questions.length > 0;
}

// It reads a signal, so it is drawn again only when that or a prop changes.
function RowView({ row, cwd }: { row: Row; cwd: string }) {
  const content = row.content.value;
  switch (content.kind) {
    case "prompt":
      return (
        <article class={content.isBlocked ? "prompt blocked" : "prompt"} aria-label="You">
          <Images images={content.images} />
          <Prose text={content.text} />
          {content.messageId && (
            <PromptActions messageId={content.messageId} turn={row.turn} text={content.text} images={content.images} />
          )}
        </article>
      );
    case "answer":
      return <AnswerView {...content} />;
    case "tool":
      if (content.questions) return <QuestionRow title={content.call.title} {...content.questions} />;
      return <ToolCard {...content} cwd={cwd} />;
    case "command":
      return <CommandRow {...content} />;
    case "aside":
      return (
        <Fold class="aside" summary={<span>{content.title}</span>}>
          <Prose text={content.text} />
        </Fold>
      );
    case "marker":
      return <p class="marker">{content.text}</p>;
    case "note":
      return <Notice tone={content.tone}>{oneLine(content.text, 2000)}</Notice>;
  }
}

function AnswerView({ text, reasoning, streaming, drafted }: Answer) {
  const drafting = streaming && drafted > 0;
  if (!text && !reasoning && !drafting) return null;
  const thinking = streaming && !text && !drafting;
  const summary = (
    <>
      <span>{thinking ? "Thinking" : "Reasoning"}</span>
      <span class="preview">{oneLine(thinking ? reasoning.slice(-80) : reasoning, 120)}</span>
    </>
  );
  return (
    <article class="answer" aria-label="Agent" aria-busy={streaming}>
      {reasoning && (
        <Fold class="reasoning" summary={summary}>
          <Markdown text={reasoning} streaming={streaming} />
        </Fold>
      )}
      {text && <Markdown text={text} streaming={streaming} />}
      {text && !streaming && <CopyButton text={text} label="Copy the answer" />}
      {drafting && <p class="hint">Writing a tool call: {count(drafted)} characters</p>}
    </article>
  );
}
