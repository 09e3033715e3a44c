import type { SessionProps } from "../../shell/context.js";
import { Meter } from "../../ui/controls.js";
import { count } from "../../ui/format.js";
import { Icon } from "../../ui/Icon.js";
import { Panel } from "../../ui/layout.js";

/** Where compaction starts by default. */
const NEARLY_FULL = 0.8;

const TODO = {
  pending: { icon: "ring", name: "To do" },
  in_progress: { icon: "half", name: "In progress" },
  completed: { icon: "done", name: "Done" },
} as const;

export function TodoPanel({ session: { todos } }: SessionProps) {
  if (todos.length === 0) return null;
  const done = todos.filter(({ status }) => status === "completed").length;
  return (
    <Panel title="Plan" aside={<span class="hint">{`${done} of ${todos.length} done`}</span>}>
      <ul class="todos">
        {todos.map(({ content, status }) => (
          <li class={status}>
            <Icon name={TODO[status].icon} />
            <span class="unseen">{TODO[status].name}: </span>
            {content}
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function UsagePanel({ session }: SessionProps) {
  const { usage, contextTokens, contextWindow, cwd, sessionId } = session;
  const cached = usage.cacheReadTokens ?? 0;
  const input = usage.inputTokens + cached;
  return (
    <>
      <Panel title="Tokens">
        <dl class="facts">
          <dt>Context</dt>
          <dd>{count(contextTokens) + (contextWindow ? ` of ${count(contextWindow)}` : "")}</dd>
        </dl>
        {!!contextWindow && (
          <Meter
            label="Context used"
            value={contextTokens}
            max={contextWindow}
            tone={contextTokens > NEARLY_FULL * contextWindow ? "warn" : "accent"}
          />
        )}
        <dl class="facts">
          <dt>Input</dt>
          <dd>{count(input) + (cached ? `, ${Math.round((100 * cached) / input)}% cached` : "")}</dd>
          <dt>Output</dt>
          <dd>{count(usage.outputTokens)}</dd>
        </dl>
      </Panel>
      <Panel title="Session">
        <dl class="facts stacked">
          <dt>Working folder</dt>
          <dd>{cwd ?? "None"}</dd>
          <dt>Id</dt>
          <dd>{sessionId}</dd>
        </dl>
      </Panel>
    </>
  );
}

/** The share of the window in use, for where the column is not shown. */
export function ContextUse({ session: { contextTokens, contextWindow } }: SessionProps) {
  if (!contextWindow || !contextTokens) return null;
  return <span class="context-use hint">{Math.ceil((100 * contextTokens) / contextWindow)}% of context</span>;
}
