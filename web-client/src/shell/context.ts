// What a front module is given. It imports these types, and nothing else of the shell.

import type { ComponentChildren, ComponentType } from "preact";

import type { Client } from "../generated/core.js";
import type { SessionItem, SessionState } from "../generated/types.js";

export interface SessionProps {
  session: SessionState;
}

/** Each slot, with what it passes to those who fill it. */
export interface SlotProps {
  /** The body of the sidebar. */
  sidebar: object;
  /** Links to pages, at the foot of the sidebar. */
  links: object;
  /** Above every page. */
  banner: object;
  /** Below the message box of the page for a new session. Without `cwd`, it gets the default folder. */
  "new-session": { cwd: string | undefined };
  /** In the banner that says why the model cannot answer. */
  "model.problem": object;
  /** Below the message box of the page for a new session, while no model can answer. */
  "model.setup": object;
  /** In the list, in the place of a running session's spinner. */
  "session.badge": { item: SessionItem };
  /** Beside a session's title. */
  "session.status": SessionProps;
  /** In the column beside a session. */
  "session.panel": SessionProps;
  /** Above a session's prompt box. `isInCommand` holds while a command that this page sent runs. */
  "session.prompt": SessionProps & { isInCommand: boolean };
}

export type SlotName = keyof SlotProps;

export interface Slots {
  /** Shows `view` in a slot. A lower `order` comes first. */
  fill<Name extends SlotName>(name: Name, view: ComponentType<SlotProps[Name]>, order?: number): void;
  /** Shows `view` at the paths that match, with the pattern's groups. */
  page(pattern: RegExp, view: ComponentType<{ groups: (string | undefined)[] }>): void;
  /** Draws what fills a slot. */
  Outlet: <Name extends SlotName>(props: { name: Name; props: SlotProps[Name] }) => ComponentChildren;
}

/** All that a module mounts or fills through this is undone when it is unmounted. */
export interface Context {
  remote: Client;
  slots: Slots;
}

/** The default export of a front module. It may return what undoes its other effects. */
export type FrontModule = (ctx: Context) => void | (() => void);
