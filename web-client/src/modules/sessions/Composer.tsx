import { type Signal, signal, useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { CommandInfo } from "../../generated/types.js";
import { useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { Notice } from "../../ui/layout.js";
import { useCommandMenu } from "./CommandMenu.js";
import { commandName } from "./commands.js";

export type Delivery = "queue" | "steer";

/** Counts the messages sent from this page. */
export const sent = signal(0);

// With a touch keyboard, Enter is the only way to a new line, and focus would cover half the page.
const touch = matchMedia("(pointer: coarse)");

export function focusMessageBox(): void {
  if (!touch.matches) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}

interface ComposerProps {
  draft: Signal<string>;
  send(text: string, delivery: Delivery): Promise<unknown>;
  listCommands(): Promise<CommandInfo[]>;
  /** Given while a turn or a command runs. */
  stop?: (() => void) | undefined;
  /** Whether there is a turn to steer. */
  isInTurn?: boolean;
  /** The settings at its foot. */
  children: ComponentChildren;
}

export function Composer({ draft, send, listCommands, stop, isInTurn, children }: ComposerProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  const problem = useSignal("");
  const sending = useAction((text) => (problem.value = text));
  const blank = !draft.value.trim();
  const isCommand = commandName(draft.value) !== undefined;
  const menu = useCommandMenu(draft, listCommands);
  useLayoutEffect(focusMessageBox, []);

  const submit = async (delivery: Delivery) => {
    const text = draft.value;
    if (!text.trim()) return;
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
      <div class="composer" aria-busy={sending.busy}>
        {menu.view}
        <textarea
          {...menu.boxProps}
          ref={box}
          aria-label="Message"
          placeholder={isInTurn ? "Queue a message, or steer this turn" : "Ask for anything, or type / for commands"}
          rows={2}
          value={draft.value}
          onInput={({ currentTarget }) => {
            draft.value = currentTarget.value;
            menu.open();
          }}
          onKeyDown={keyDown}
        />
        <footer>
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
