import { useSignal } from "@preact/signals";

import type { SessionState } from "../../generated/types.js";
import { useAction } from "../../ui/calls.js";
import { Button, Pill } from "../../ui/controls.js";
import { oneLine } from "../../ui/format.js";
import { Notice } from "../../ui/layout.js";
import { CommandCard } from "./CommandCard.js";
import { commandName } from "./commands.js";
import { Composer, type Delivery } from "./Composer.js";
import { addToDraft, draftOf } from "./drafts.js";
import { ContextUse } from "./panels.js";
import { Problem } from "./Problem.js";
import { type Choice, Settings, requestFor } from "./Settings.js";
import type { Store } from "./store.js";
import type { Transcript } from "./transcript.js";

interface SessionPromptProps {
  store: Store;
  session: SessionState;
  transcript: Transcript;
}

/** The prompt box of an open session, with the messages that wait. */
export function SessionPrompt({ store, session, transcript }: SessionPromptProps) {
  const { sessions, defaults } = store;
  const { sessionId, queue } = session;
  const commands = store.commandsOf(sessionId);
  const isInTurn = session.status === "running";
  const isBusy = isInTurn || commands.running.value.length > 0 || transcript.isInCommand.value;
  const refusals = useSignal(0);
  const [stopping, changing] = [useAction(), useAction()];

  const send = async (text: string, delivery: Delivery) => {
    // A command can take minutes, so the box does not wait for it.
    if (commandName(text)) return void commands.submit(text);
    await (delivery === "steer" ? sessions.steer : sessions.prompt)(sessionId, { text });
    commands.result.value = undefined;
  };
  // Another client can queue a prompt that looks like a command. The space keeps it a prompt.
  const takeBack = (texts: string[]) =>
    addToDraft(sessionId, ...texts.map((text) => (commandName(text) ? ` ${text}` : text)));
  const stop = async () => {
    await sessions.cancel(sessionId);
    takeBack(queue.map(({ text }) => text));
    transcript.forgetRunningCommands();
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
      <CommandCard runner={commands} />
      <Composer
        draft={draftOf(sessionId)}
        send={send}
        listCommands={() => sessions.commands(sessionId)}
        stop={isBusy ? () => stopping.run(stop) : undefined}
        isInTurn={isInTurn}
      >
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
