import { signal } from "@preact/signals";

import type { Methods } from "../../generated/services/faces/FaceService.api.js";
import type { FaceId, FaceList, PlayUpdate } from "../../generated/types.js";
import { explain } from "../../ui/calls.js";

export type Wire = Extract<PlayUpdate, { type: "wire" }>;
export type Log = Extract<PlayUpdate, { type: "log" }>;

export interface Run {
  wire: Wire[];
  log?: Log;
  problem?: string;
}

export const NAMES: Record<FaceId, string> = {
  headless: "Headless",
  jsonrpc: "JSON-RPC",
  acp: "ACP",
  web: "Web",
  api: "HTTP API",
};

/** The runs of one prompt. It outlives the page, so that they are still there after a look elsewhere. */
export class Player {
  readonly list = signal<FaceList>();
  readonly problem = signal("");
  readonly prompt = signal("");
  readonly selected = signal<FaceId>("headless");
  readonly playing = signal<FaceId>();
  /** In the order in which the faces were first played. */
  readonly runs = signal(new Map<FaceId, Run>());
  readonly #faces: Methods;
  #played = "";

  constructor(faces: Methods) {
    this.#faces = faces;
  }

  async load(): Promise<void> {
    try {
      this.list.value = await this.#faces.list();
      this.prompt.value ||= this.list.value.prompt;
      this.problem.value = "";
    } catch (error) {
      this.problem.value = explain(error);
    }
  }

  /** Plays the faces one after another. */
  async play(faces: FaceId[]): Promise<void> {
    if (this.playing.value) return;
    const prompt = this.prompt.value;
    if (prompt !== this.#played) this.runs.value = new Map();
    this.#played = prompt;
    for (const face of faces) {
      this.playing.value = this.selected.value = face;
      await this.#run(face, prompt);
    }
    this.playing.value = undefined;
  }

  async #run(face: FaceId, prompt: string): Promise<void> {
    let run: Run = { wire: [] };
    const show = (change: Partial<Run>) =>
      (this.runs.value = new Map(this.runs.value).set(face, (run = { ...run, ...change })));
    show({});
    try {
      for await (const update of this.#faces.play({ face, prompt })) {
        show(update.type === "wire" ? { wire: [...run.wire, update] } : { log: update });
      }
    } catch (error) {
      show({ problem: explain(error) });
    }
  }
}

/** The index of the first event at which two logs differ, ids and times aside. */
export function firstDifference({ outline: one }: Log, { outline: other }: Log): number | undefined {
  const index = one.findIndex((line, at) => line !== other[at]);
  return index >= 0 ? index : one.length < other.length ? one.length : undefined;
}
