// What the user has typed into the goal's form, and how that stands to a goal that others can change meanwhile.

import { signal } from "@preact/signals";

import type { GoalRef, GoalView } from "../../generated/types.js";

const FIELDS = ["objective", "maxGoalRounds"] as const;
export type Field = (typeof FIELDS)[number];

/** What has become of the goal since the form was opened. A goal that was set where there was none is `replaced`. */
export type Fate = "same" | "cleared" | "completed" | "replaced";

export class Draft {
  /** The goal when the form was opened, or none if the form is for a new one. */
  readonly opened: GoalView | undefined;
  /** The revision that a refused Save has pointed the user to. The next Save may overwrite it. */
  warnedOf: number | undefined;
  /** Each field that was typed in, with what it showed before. */
  readonly #typed = signal<Partial<Record<Field, { text: string; before: string }>>>({});

  constructor(goal: GoalView | null) {
    this.opened = unfinished(goal);
  }

  get isUntouched(): boolean {
    return Object.keys(this.#typed.value).length === 0;
  }

  /** A field follows the goal until it is typed in. */
  text(field: Field, goal: GoalView | null): string {
    return this.#typed.value[field]?.text ?? String((unfinished(goal) ?? this.opened)?.[field] ?? "");
  }

  type(field: Field, text: string, goal: GoalView | null): void {
    const before = this.#typed.value[field]?.before ?? this.text(field, goal);
    this.#typed.value = { ...this.#typed.value, [field]: { text, before } };
  }

  fate(goal: GoalView | null): Fate {
    if (unfinished(goal)) return goal!.id === this.opened?.id ? "same" : "replaced";
    if (!this.opened) return "same";
    return goal?.id === this.opened.id ? "completed" : "cleared";
  }

  /** The fields in which the form differs from `goal`. A cap that was left empty stays as it is. */
  changes(goal: GoalView): Field[] {
    return FIELDS.filter((field) => {
      const text = this.text(field, goal).trim();
      return text !== String(goal[field]) && (text !== "" || field === "objective");
    });
  }

  /** Whether saving would undo what somebody else has put into a field. */
  overwrites(goal: GoalView): boolean {
    return this.changes(goal).some((field) => this.#typed.value[field]?.before !== String(goal[field]));
  }

  /** The fields that somebody else has changed, but for those where the user has typed the same. */
  changedElsewhere(goal: GoalView): Field[] {
    const changes = this.changes(goal);
    return FIELDS.filter(
      (field) => goal[field] !== this.opened?.[field] && (!this.#typed.value[field] || changes.includes(field)),
    );
  }
}

/** A complete goal is not edited: a new one takes its place. */
export function unfinished(goal: GoalView | null): GoalView | undefined {
  return goal && goal.phase !== "complete" ? goal : undefined;
}

export function refOf({ id, revision }: GoalView): GoalRef {
  return { id, revision };
}
