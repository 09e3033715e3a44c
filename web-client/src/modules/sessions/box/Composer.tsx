import { type Signal, signal, useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { useAction } from "../../../ui/calls.js";
import { Button } from "../../../ui/controls.js";
import { focusMessageBox, touch } from "../../../ui/focus.js";
import { Notice } from "../../../ui/layout.js";
import { useAttachments } from "./Attachments.js";
import { type Place, useCompletions } from "./Completions.js";
import { commandName } from "./commands.js";
import type { Delivery, Store } from "../store.js";

const PLACEHOLDERS = {
  idle: "Ask for anything, or type / for commands",
  planning: "Plan mode: nothing is written until you accept a plan",
  inTurn: "Queue a message, or steer this turn",
};

/** Counts the messages sent from this page. */
export const sent = signal(0);

interface ComposerProps {
  draft: Signal<string>;
  /** Absent if the server takes none. `send` takes out those that it has sent. */
  images: Signal<File[]> | undefined;
  send(text: string, delivery: Delivery): Promise<unknown>;
  store: Store;
  place: Place;
  /** Given while a turn or a command runs. */
  stop?: (() => void) | undefined;
  /** Whether there is a turn to steer. */
  isInTurn?: boolean;
  isPlanning: boolean;
  /** The settings at its foot. */
  children: ComponentChildren;
}

export function Composer({ draft, images, send, store, place, stop, isInTurn, isPlanning, children }: ComposerProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  const problem = useSignal("");
  const sending = useAction((text) => (problem.value = text));
  const attachments = useAttachments(images, (text) => (problem.value = text));
  const isBlank = () => !draft.value.trim() && !images?.value.length;
  const blank = isBlank();
  const menu = useCompletions({ store, place, draft, box });
  const command = commandName(draft.value);
  const isCommand = command !== undefined && !menu.isPrompt(command);
  useLayoutEffect(focusMessageBox, []);

  const submit = async (delivery: Delivery) => {
    const text = draft.value;
    if (isBlank()) return;
    problem.value = "";
    menu.close();
    box.current!.focus();
    // The text stays until the host has it, and what was typed meanwhile stays after that.
    if (!(await sending.run(() => send(text, delivery)))) return;
    if (draft.value.startsWith(text)) draft.value = draft.value.slice(text.length);
    sent.value++;
  };
  const keyDown = (event: KeyboardEvent) => {
    if (event.isComposing) return;
    if (menu.takesKey(event)) return event.preventDefault();
    const modified = event.ctrlKey || event.metaKey;
    if (event.key === "Escape") stop?.();
    if (event.key !== "Enter" || event.shiftKey || (touch.matches && !modified)) return;
    event.preventDefault();
    void submit(isInTurn && modified ? "steer" : "queue");
  };

  return (
    <>
      {problem.value && <Notice tone="bad">{problem.value}</Notice>}
      <div class={isPlanning ? "composer planning" : "composer"} aria-busy={sending.busy}>
        {menu.view}
        {attachments.thumbnails}
        <textarea
          {...menu.boxProps}
          ref={box}
          aria-label="Message"
          placeholder={PLACEHOLDERS[isInTurn ? "inTurn" : isPlanning ? "planning" : "idle"]}
          rows={2}
          value={draft.value}
          onInput={({ currentTarget }) => {
            draft.value = currentTarget.value;
            menu.open();
          }}
          onKeyDown={keyDown}
          onPaste={attachments.onPaste}
        />
        <footer>
          {attachments.button}
          {children}
          <div class="send">
            {isInTurn && !blank && !isCommand && (
              <Button title="Give it to the model before its next step (Ctrl+Enter)" onClick={() => submit("steer")}>
                Steer
              </Button>
            )}
            {stop && !blank && (
              <Button
                look="primary"
                title={isCommand ? "Run it now (Enter)" : "Send it when the agent is free (Enter)"}
                onClick={() => submit("queue")}
              >
                {isCommand ? "Run" : "Queue"}
              </Button>
            )}
            {stop ? (
              <Button icon="stop" label="Stop" title="Stop (Esc)" onClick={stop} />
            ) : (
              <Button
                look="primary"
                icon="up"
                label="Send"
                title="Send (Enter)"
                disabled={blank || sending.busy}
                onClick={() => submit("queue")}
              />
            )}
          </div>
        </footer>
      </div>
    </>
  );
}
