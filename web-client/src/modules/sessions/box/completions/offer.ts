import type { ComponentChildren } from "preact";

/** A session, or else the folder that a new one would get. */
export interface Place {
  sessionId?: string;
  cwd?: string | undefined;
}

/** What the menu has for the word that is being typed. */
export interface Offer {
  noun: "command" | "path";
  choices: Choice[];
  /** Whether the choices for this word are yet to come. Those that are there belong to an earlier one. */
  isPending?: boolean;
  /** Shown in place of choices. */
  note?: string | undefined;
}

export interface Choice {
  key: string;
  label: ComponentChildren;
  /** Whether there is nothing left to complete, so that Enter sends. */
  isTypedInFull: boolean;
  pick(): void;
}
