import { type Signal, useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useEffect, useId } from "preact/hooks";

import type { CommandInfo } from "../../../generated/types.js";
import { oneLine, plural } from "../../../ui/format.js";
import type { Store } from "../store.js";

/** A session, or else the folder that a new one would get. */
export interface Place {
  sessionId?: string;
  cwd?: string | undefined;
}

interface CompletionsOptions {
  store: Store;
  place: Place;
  draft: Signal<string>;
  box: RefObject<HTMLTextAreaElement | null>;
}

/**
 * The commands that match what is in the message box. The focus stays in the box, which takes
 * `boxProps` and passes its keys to `takesKey` first.
 */
export function useCompletions({ store, place, draft }: CompletionsOptions) {
  const list = () => store.sessions.commands(place.sessionId, place.cwd);
  const id = useId();
  const commands = useSignal<CommandInfo[]>([]);
  const moved = useSignal(0);
  // Only typing opens it, and not a refused command that returns to the box.
  const isOpen = useSignal(false);

  const typed = /^\/([^\s/]*)$/.exec(draft.value)?.[1];
  const isNaming = typed !== undefined && isOpen.value;
  // Asked for each time, since the folder, its files or the config can change. Without it, a command still runs.
  useEffect(() => void (isNaming && list().then((all) => (commands.value = all), console.warn)), [isNaming]);

  const matches = isNaming ? matching(commands.value, typed) : [];
  const active = matches.at(moved.value % matches.length);
  const activeId = active && `${id}-${active.name}`;
  useEffect(() => document.getElementById(activeId ?? "")?.scrollIntoView({ block: "nearest" }), [activeId]);

  const open = () => {
    moved.value = 0;
    isOpen.value = true;
  };
  const close = () => (isOpen.value = false);
  const complete = ({ name, hint }: CommandInfo) => {
    draft.value = hint ? `/${name} ` : `/${name}`;
    close();
  };
  const takesKey = ({ key, shiftKey }: KeyboardEvent): boolean => {
    if (!active || shiftKey) return false;
    if (key === "ArrowDown") moved.value++;
    else if (key === "ArrowUp") moved.value--;
    else if (key === "Escape") close();
    // Enter runs only a name that is there in full.
    else if (key === "Tab" || (key === "Enter" && active.name !== typed)) complete(active);
    else return false;
    return true;
  };

  const view = (
    <>
      {active && (
        <ul
          id={id}
          class="command-menu"
          role="listbox"
          aria-label="Commands"
          tabIndex={-1}
          onMouseDown={(event) => event.preventDefault()}
        >
          {matches.map((command) => (
            <li
              key={command.name}
              id={`${id}-${command.name}`}
              role="option"
              aria-selected={command === active}
              onClick={() => complete(command)}
            >
              <code>
                /{command.name} <span>{oneLine(command.hint ?? "", 60)}</span>
              </code>{" "}
              <span>{oneLine(command.description)}</span>
            </li>
          ))}
        </ul>
      )}
      <span class="unseen" role="status">
        {active && `${plural(matches.length, "command")}. The arrow keys choose one, and Tab completes it.`}
      </span>
    </>
  );
  const boxProps = {
    "aria-autocomplete": "list",
    "aria-haspopup": "listbox",
    "aria-controls": active && id,
    "aria-activedescendant": activeId,
    onBlur: close,
  } as const;
  const isPrompt = (name: string) => commands.value.some((command) => command.name === name && command.isPrompt);
  return { view, boxProps, takesKey, open, close, isPrompt };
}

/** The best match first. A person may have hundreds of skills, so any part of a name finds one of those. */
function matching(commands: CommandInfo[], typed: string): CommandInfo[] {
  const rank = ({ name, isPrompt }: CommandInfo) =>
    name === typed ? 0 : !isPrompt ? 1 : name.startsWith(typed) ? 2 : 3;
  return commands
    .filter(({ name, isPrompt }) => (isPrompt ? name.includes(typed) : name.startsWith(typed)))
    .toSorted((a, b) => rank(a) - rank(b));
}
