// The prompts of turns that are being edited or undone. Each is kept, through a reload too, until its turn is
// undone. It then goes on as a new prompt or returns to the message box, even if the undo's reply never comes.

import { signal } from "@preact/signals";

import type { ImageInfo, Restored, UndoPreview } from "../../../generated/types.js";
import { explain } from "../../../ui/calls.js";
import { untilAnswered } from "../../../ui/resend.js";
import { toast } from "../../../ui/toasts.js";
import { commandName } from "../box/commands.js";
import { addImages, addToDraft, draftOf, imagesOf, returnedTo } from "../box/drafts.js";
import { saveText } from "../box/storage.js";
import type { Store } from "../store.js";

export interface PastPrompt {
  text: string;
  images: ImageInfo[];
  /** Set while it is being edited in the chat. */
  messageId?: string;
}

const GAP = "\n\n";
const all = new Map<string, PastPrompts>();

export function pastPromptsOf(store: Store, sessionId: string): PastPrompts {
  if (all.get(sessionId)?.store !== store) all.set(sessionId, new PastPrompts(store, sessionId));
  return all.get(sessionId)!;
}

export class PastPrompts {
  readonly store: Store;
  /** By turn. */
  readonly kept = signal<Record<number, PastPrompt>>({});
  /** The edit that was run last: under way, or with the error that refused it. */
  readonly lastRun = signal<{ turn: number; error?: unknown }>();

  readonly #id: string;
  readonly #key: string;
  /** The images of the edit that waits for its undo. */
  #toSend: { turn: number; files: File[] } | undefined;
  /** The images that each undone turn gave back to the box. */
  readonly #returned = new Map<number, Promise<File[]>>();
  #undone: number[] | undefined;

  constructor(store: Store, id: string) {
    this.store = store;
    this.#id = id;
    this.#key = `past-prompts:${id}`;
    this.kept.value = JSON.parse(sessionStorage.getItem(this.#key) ?? "{}");
  }

  /** Keeps a turn's prompt, or with none drops it. */
  keep(turn: number, prompt: PastPrompt | undefined): void {
    const { [turn]: _, ...others } = this.kept.value;
    this.#save(prompt ? { ...others, [turn]: prompt } : others);
  }

  /** For a session that was deleted. */
  forget(): void {
    this.#save({});
  }

  /** Undoes a turn, and gives its prompt back to the box. */
  async undo(turn: number): Promise<Restored> {
    const { changes } = this.store;
    const prompt = promptOf(await changes.preview(this.#id, turn));
    const isEdited = turn in this.kept.value;
    if (!isEdited) this.keep(turn, prompt);
    try {
      const restored = await untilAnswered(() => changes.undo(this.#id, turn));
      this.#release(turn);
      return restored;
    } finally {
      if (!isEdited) this.keep(turn, undefined);
    }
  }

  /** Undoes the turns from `turn` to `lastTurn`, and sends the edited prompt of the first. */
  async runEdit(turn: number, lastTurn: number): Promise<void> {
    this.lastRun.value = { turn };
    try {
      this.#toSend = { turn, files: await this.#download(this.kept.value[turn]!.images) };
      await untilAnswered(() => this.store.changes.undo(this.#id, turn, lastTurn));
      this.#release(turn);
      if (this.lastRun.value?.turn === turn) this.lastRun.value = undefined;
    } catch (error) {
      if (this.#toSend?.turn === turn) this.#toSend = undefined;
      if (this.lastRun.value?.turn === turn) this.lastRun.value = { turn, error };
    }
  }

  /** Takes in which turns are undone now, by this page or by anybody else. */
  follow(undone: number[]): void {
    for (const turn of Object.keys(this.kept.value).map(Number).reverse()) {
      if (undone.includes(turn)) this.#release(turn);
      // A reload cut its undo short.
      else if (!this.#undone && !this.kept.value[turn]!.messageId) this.keep(turn, undefined);
    }
    const redone = this.#undone?.filter((turn) => !undone.includes(turn)) ?? [];
    this.#undone = undone;
    for (const turn of redone) this.#takeFromBox(turn).catch(report);
  }

  #release(turn: number): void {
    const prompt = this.kept.value[turn];
    if (!prompt) return;
    this.keep(turn, undefined);
    if (this.lastRun.value?.turn === turn) this.lastRun.value = undefined;
    if (this.#toSend?.turn === turn) {
      this.store.outboxOf(this.#id).send(prompt.text, this.#toSend.files, "queue");
      this.#toSend = undefined;
      return;
    }
    // It was a prompt, and the space keeps it from running as a command.
    addToDraft(this.#id, commandName(prompt.text) === undefined ? prompt.text : ` ${prompt.text}`);
    const images = this.#download(prompt.images).catch((error) => (report(error), []));
    this.#returned.set(turn, images);
    void images.then((files) => addImages(this.#id, files));
  }

  /** A turn that is redone is in the chat again. Its text leaves the box, unless it was changed there. */
  async #takeFromBox(turn: number): Promise<void> {
    const [draft, onItsWay, images] = [draftOf(this.#id), returnedTo(this.#id), imagesOf(this.#id)];
    void this.#returned.get(turn)?.then((files) => (images.value = images.value.filter((it) => !files.includes(it))));
    this.#returned.delete(turn);
    if (!draft.value && onItsWay.value.length === 0) return;
    const { text } = promptOf(await untilAnswered(() => this.store.changes.preview(this.#id, turn)));
    const forms = text.trim() ? [text, ` ${text}`] : [];
    const waiting = onItsWay.value.findIndex((it) => forms.includes(it));
    if (waiting >= 0) return void (onItsWay.value = onItsWay.value.toSpliced(waiting, 1));
    const padded = GAP + draft.value + GAP;
    const found = forms.find((it) => padded.includes(GAP + it + GAP));
    if (found) draft.value = padded.replace(GAP + found + GAP, GAP).slice(GAP.length, -GAP.length);
  }

  #download(images: ImageInfo[]): Promise<File[]> {
    return Promise.all(images.map((image) => this.store.download(this.#id, image)));
  }

  #save(kept: Record<number, PastPrompt>): void {
    this.kept.value = kept;
    saveText(this.#key, Object.keys(kept).length > 0 ? JSON.stringify(kept) : "");
  }
}

/** All that a person sent in a turn, as `/undo` gives it back. */
function promptOf({ prompts }: UndoPreview): PastPrompt {
  return { text: prompts.map(({ text }) => text).join(GAP), images: prompts.flatMap(({ images }) => images) };
}

function report(error: unknown): void {
  toast(explain(error));
}
