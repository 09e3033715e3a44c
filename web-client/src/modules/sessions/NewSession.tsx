import { useSignal } from "@preact/signals";

import type { Slots } from "../../shell/context.js";
import { explain, useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { Icon } from "../../ui/Icon.js";
import { PageHeader } from "../../ui/layout.js";
import { navigate } from "../../ui/router.js";
import { commandName, goesAsPrompt } from "./box/commands.js";
import { Composer } from "./box/Composer.js";
import { addImages, addToDraft, draftOf, folderDraft, imagesOf, removeImages } from "./box/drafts.js";
import { sessionPath } from "./paths.js";
import { type Choice, Settings, requestFor } from "./box/Settings.js";
import type { Store } from "./store.js";

/** What the demo's scripted model has an answer to. */
const EXAMPLES = ["Write a small script and run it", "Do something that needs my approval"];

export function NewSession({ store, slots: { Outlet } }: { store: Store; slots: Slots }) {
  const { sessions, defaults, recent } = store;
  const draft = draftOf("");
  const choice = useSignal<Choice>({});
  const opening = useAction();
  const known = defaults.value;
  const cwd = folderDraft.value.trim() || undefined;
  const isPlanning = choice.value.isPlanning ?? false;
  const listCommands = () => sessions.commands(undefined, cwd);

  const start = async (message?: string) => {
    const text = message ?? "";
    const [name, images] = [commandName(text), imagesOf("").value];
    const command = name && (await listCommands()).find((offered) => offered.name === name);
    // A typing mistake should not leave an empty session behind.
    if (name && !command)
      throw new Error(`There is no command /${name}. A space before the / makes the line a prompt.`);
    const { sessionId } = await sessions.create({ cwd, ...requestFor(choice.value) });
    // The session exists by now, so whatever is not sent waits in its box.
    addImages(sessionId, images);
    const commands = store.commandsOf(sessionId);
    try {
      if (command && !goesAsPrompt(command, text, images.length > 0)) {
        await commands.markTemporary();
        void commands.submit(text);
      } else if (message !== undefined) {
        await store.prompt(sessionId, text, images, "queue");
        removeImages(sessionId, images);
      }
    } catch (error) {
      addToDraft(sessionId, text);
      commands.result.value = { line: text, problem: explain(error) };
    }
    removeImages("", images);
    if (text === draft.value) draft.value = "";
    folderDraft.value = "";
    navigate(sessionPath(sessionId));
  };

  return (
    <>
      <PageHeader title="New session" />
      <div class="new-session">
        <div class="column">
          <h2>What should the agent work on?</h2>
          <label class="folder">
            <Icon name="folder" />
            <span>Working folder</span>
            <input
              list="folders"
              placeholder={known?.cwd}
              spellcheck={false}
              autocapitalize="off"
              value={folderDraft.value}
              onInput={({ currentTarget }) => (folderDraft.value = currentTarget.value)}
            />
            <datalist id="folders">
              {[...new Set(recent.value.map(({ cwd }) => cwd))].map((cwd) => cwd && <option value={cwd} />)}
            </datalist>
          </label>
          <Composer
            draft={draft}
            images={known?.takesImages ? imagesOf("") : undefined}
            send={start}
            store={store}
            place={{ cwd }}
            isPlanning={isPlanning}
          >
            {known && (
              <Settings
                mode={choice.value.mode ?? known.mode}
                model={choice.value.model ?? known.model}
                models={known.models}
                isPlanning={known.canPlan ? isPlanning : undefined}
                choose={(more) => (choice.value = { ...choice.value, ...more })}
              />
            )}
          </Composer>
          <Outlet name="new-session" props={{ cwd }} />
          <div class="starters">
            {known?.scripted &&
              EXAMPLES.map((text) => <Button onClick={() => opening.run(() => start(text))}>{text}</Button>)}
            <Button look="quiet" title="For example, to set a goal" onClick={() => opening.run(() => start())}>
              Start without a message
            </Button>
          </div>
        </div>
      </div>
    </>
  );
}
