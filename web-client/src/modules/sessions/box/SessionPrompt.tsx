import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import type { SessionState } from "../../../generated/types.js";
import { useAction } from "../../../ui/calls.js";
import { Button, Pill } from "../../../ui/controls.js";
import { oneLine, plural } from "../../../ui/format.js";
import { Notice } from "../../../ui/layout.js";
import { CommandCard } from "./CommandCard.js";
import { Composer } from "./Composer.js";
import { addImages, addToDraft, draftOf, imagesOf, removeImages } from "./drafts.js";
import { ContextUse } from "../panels.js";
import { Problem } from "../Problem.js";
import { type Choice, Settings, requestFor } from "./Settings.js";
import type { Delivery, Store } from "../store.js";
import type { Transcript } from "../chat/transcript.js";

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
  // Without the plugin, a log that says so holds nothing back.
  const isPlanning = defaults.value?.canPlan ? session.isPlanning : undefined;
  const refusals = useSignal(0);
  const [stopping, changing] = [useAction(), useAction()];
  // Questions need the room, and an answer can outdate what a command such as `/plan` has said.
  const askedId = session.questions[0]?.id;
  useEffect(() => {
    if (askedId) commands.result.value = undefined;
  }, [askedId]);

  const send = async (text: string, delivery: Delivery) => {
    const images = imagesOf(sessionId).value;
    // A command can take minutes, so the box does not wait for it.
    if (await store.runsCommand(sessionId, text, images.length > 0)) return void commands.submit(text);
    commands.result.value = undefined;
    await store.prompt(sessionId, text, images, delivery);
    removeImages(sessionId, images);
  };
  const takeBack = async (messages: typeof queue) => {
    // Another client can queue a prompt that looks like a command. The space keeps it a prompt.
    const texts = messages.map(async ({ text, images }) =>
      (await store.runsCommand(sessionId, text, !!images)) ? ` ${text}` : text,
    );
    addToDraft(sessionId, ...(await Promise.all(texts)));
    const images = messages.flatMap(({ images = [] }) => images);
    addImages(sessionId, await Promise.all(images.map((image) => store.download(sessionId, image))));
  };
  const stop = async () => {
    await sessions.cancel(sessionId);
    transcript.forgetRunningCommands();
    await takeBack(queue);
  };
  const withdraw = async (message: (typeof queue)[number]) => {
    if (await sessions.withdraw(sessionId, { messageId: message.messageId })) await takeBack([message]);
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
              {message.images && <Pill>{plural(message.images.length, "image")}</Pill>}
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
        images={defaults.value?.takesImages ? imagesOf(sessionId) : undefined}
        send={send}
        store={store}
        place={{ sessionId }}
        stop={isBusy ? () => stopping.run(stop) : undefined}
        isInTurn={isInTurn}
        isPlanning={isPlanning ?? false}
      >
        <Settings
          key={refusals.value}
          mode={session.mode}
          model={session.model}
          unavailable={!!session.problem}
          models={defaults.value?.models ?? []}
          isPlanning={isPlanning}
          choose={choose}
        />
        <ContextUse session={session} />
      </Composer>
    </>
  );
}
