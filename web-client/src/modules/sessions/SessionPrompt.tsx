import { useSignal } from "@preact/signals";

import type { SessionState } from "../../generated/types.js";
import { useAction } from "../../ui/calls.js";
import { Button, Pill } from "../../ui/controls.js";
import { oneLine } from "../../ui/format.js";
import { Notice } from "../../ui/layout.js";
import { Composer, type Delivery, useDraft } from "./Composer.js";
import { ContextUse } from "./panels.js";
import { Problem } from "./Problem.js";
import { type Choice, Settings, requestFor } from "./Settings.js";
import type { Store } from "./store.js";

/** The prompt box of an open session, with the messages that wait. */
export function SessionPrompt({ store: { sessions, defaults }, session }: { store: Store; session: SessionState }) {
  const { sessionId, queue } = session;
  const draft = useDraft(sessionId);
  const refusals = useSignal(0);
  const [stopping, changing] = [useAction(), useAction()];

  const send = (text: string, delivery: Delivery) =>
    (delivery === "steer" ? sessions.steer : sessions.prompt)(sessionId, { text });
  const takeBack = (texts: string[]) => (draft.value = [...texts, draft.value].filter(Boolean).join("\n\n"));
  const stop = async () => {
    await sessions.cancel(sessionId);
    takeBack(queue.map(({ text }) => text));
  };
  const withdraw = async ({ messageId, text }: (typeof queue)[number]) => {
    if (await sessions.withdraw(sessionId, { messageId })) takeBack([text]);
  };
  const choose = async (choice: Choice) => {
    if (!(await changing.run(() => sessions.configure(sessionId, requestFor(choice))))) refusals.value++;
  };

  return (
    <>
      {queue.length > 0 && (
        <ul class="queue" aria-label="Waiting messages">
          {queue.map((message) => (
            <li key={message.messageId}>
              <Pill tone={message.delivery === "steer" ? "accent" : "neutral"}>
                {message.delivery === "steer" ? "Next step" : "Queued"}
              </Pill>
              <span>{oneLine(message.text)}</span>
              <Button
                look="quiet"
                icon="edit"
                label="Take back"
                onClick={() => changing.run(() => withdraw(message))}
              />
            </li>
          ))}
        </ul>
      )}
      {session.problem && (
        <Notice tone="warn">
          <strong>This session cannot go on yet.</strong> <Problem text={session.problem} />
        </Notice>
      )}
      <Composer draft={draft} send={send} stop={session.status === "running" ? () => stopping.run(stop) : undefined}>
        <Settings
          key={refusals.value}
          mode={session.mode}
          model={session.model}
          unavailable={!!session.problem}
          models={defaults.value?.models ?? []}
          choose={choose}
        />
        <ContextUse session={session} />
      </Composer>
    </>
  );
}
