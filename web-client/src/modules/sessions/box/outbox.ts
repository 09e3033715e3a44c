// A message leaves the box at once, and waits here until the server has it or it is back in the box.
//
// Each request has a name that this page gave it, and the server lets a name take effect once. So a
// request whose reply was lost is simply sent again, also after a reload.

import { batch, effect, signal } from "@preact/signals";

import type { QueuedMessage } from "../../../generated/types.js";
import { RETRY_MS, codeOf, explain, isCutOff } from "../../../ui/calls.js";
import { freshId } from "../../../ui/ids.js";
import { navigate } from "../../../ui/router.js";
import { toast } from "../../../ui/toasts.js";
import { isShown } from "../paths.js";
import type { Delivery, Store } from "../store.js";
import { commandName, goesAsPrompt } from "./commands.js";
import { NEW_SESSION, addImages, addToDraft, choiceDraft, folderDraft, moveDraftToNew, problemOf } from "./drafts.js";
import { type Choice, requestFor } from "./Settings.js";
import { loadImages, loadList, saveImages, saveList } from "./storage.js";

const KEY = "outbox:";
/** The server may take the request once it has been logged in to again, or its config has settled. */
const PASSING = ["unauthorized", "method-unavailable"];
/** These refuse one attempt, and say nothing of those before it. */
const BUSY = ["session-busy", "too-many-calls"];

export interface Outgoing {
  messageId: string;
  text: string;
  images: File[];
  delivery: Delivery;
  /** An attempt was cut off, so the server may have had it for a long time. */
  isResent?: boolean;
  /** The server has it. It stays only until the page shows it in the queue or the chat. */
  isStored?: boolean;
}

interface TakeBack {
  requestId: string;
  messageIds: string[];
  stop: boolean;
  /** Their rows in the queue, which are shown until the texts are in the box. */
  rows: QueuedMessage[];
}

/** A session that does not exist yet. */
interface Creation {
  cwd: string | undefined;
  choice: Choice;
}

interface Saved {
  creation: Creation | undefined;
  messages: (Omit<Outgoing, "images"> & { images: string[] })[];
  takeBacks: TakeBack[];
}

/** The requests of one session. They go out one at a time, whichever page is shown. */
export class Outbox {
  readonly creation = signal<Creation>();
  readonly messages = signal<Outgoing[]>([]);
  readonly takeBacks = signal<TakeBack[]>([]);
  /** Whether the last attempt failed, so that another is to come. */
  readonly isDelayed = signal(false);
  /** The messages that are back in the box, though the page may still find them in the queue. */
  readonly returnedIds = new Set<string>();

  readonly #store: Store;
  readonly #id: string;
  /** Interrupts the sending of a message. */
  #sending = new AbortController();
  #isWorking = true;

  /** The sessions that had requests when this tab was reloaded. */
  static unfinished(): string[] {
    return Object.keys(sessionStorage).flatMap((key) => (key.startsWith(KEY) ? key.slice(KEY.length) : []));
  }

  constructor(store: Store, id: string) {
    this.#store = store;
    this.#id = id;
    void this.#restore().then(() => this.#work());
  }

  create(creation: Creation): void {
    this.creation.value = creation;
    this.#wake();
  }

  send(text: string, images: File[], delivery: Delivery): void {
    this.messages.value = [...this.messages.value, { messageId: freshId(), text, images, delivery }];
    this.#wake();
  }

  /** Returns a message to the box, unless a turn has taken it. */
  takeBack(messageId: string, queue: QueuedMessage[]): void {
    const rows = queue.filter((row) => row.messageId === messageId);
    this.#requestTakeBack({ messageIds: [messageId], stop: false, rows });
  }

  /** Stops the turn, and returns all messages that wait to the box. */
  stop(queue: QueuedMessage[]): void {
    const messageIds = this.messages.value.map(({ messageId }) => messageId).filter((id) => !this.isReturning(id));
    if (messageIds.length === 0 && this.takeBacks.value.some(({ stop }) => stop)) return;
    this.#requestTakeBack({ messageIds, stop: true, rows: queue });
  }

  isReturning(id: string): boolean {
    return this.takeBacks.value.some((it) => it.messageIds.includes(id) || it.rows.some((row) => row.messageId === id));
  }

  /** Lets go of the stored messages that `isShownElsewhere`. */
  forgetStored(isShownElsewhere: (message: Outgoing) => boolean): void {
    this.#remove((message) => !!message.isStored && isShownElsewhere(message));
  }

  #requestTakeBack(request: Omit<TakeBack, "requestId">): void {
    this.takeBacks.value = [...this.takeBacks.value, { requestId: freshId(), ...request }];
    this.#sending.abort();
    this.#wake();
  }

  async #restore(): Promise<void> {
    const key = KEY + this.#id;
    const [saved] = loadList<Saved>(key);
    this.creation.value = saved?.creation;
    this.takeBacks.value = saved?.takeBacks ?? [];
    for (const message of saved?.messages.toReversed() ?? []) {
      const images = await loadImages(message.messageId, message.images);
      this.messages.value = [{ ...message, images, isResent: true }, ...this.messages.value];
      if (images.length === message.images.length) continue;
      problemOf(this.#id).value = "An image of a message did not outlast the reload.";
      this.takeBack(message.messageId, []);
    }
    effect(() => {
      const messages = this.#unsent().map((it) => ({ ...it, images: saveImages(it.messageId, it.images) }));
      const state: Saved = { creation: this.creation.value, messages, takeBacks: this.takeBacks.value };
      saveList(key, state.creation || messages.length + state.takeBacks.length > 0 ? [state] : []);
    });
  }

  #wake(): void {
    if (!this.#isWorking) void this.#work();
  }

  async #work(): Promise<void> {
    this.#isWorking = true;
    let delay = RETRY_MS.first;
    for (let attempt; (attempt = this.#next()); ) {
      try {
        await attempt;
        this.isDelayed.value = false;
        delay = RETRY_MS.first;
      } catch {
        this.isDelayed.value = true;
        await new Promise((resolve) => setTimeout(resolve, delay));
        delay = Math.min(2 * delay, RETRY_MS.most);
      }
    }
    this.isDelayed.value = this.#isWorking = false;
  }

  /** Starts the most urgent request. It rejects if it should be tried again. */
  #next(): Promise<void> | undefined {
    const [creation, takeBack, message] = [this.creation.value, this.takeBacks.value[0], this.#unsent()[0]];
    if (creation) return this.#create(creation, message);
    return takeBack ? this.#takeBack(takeBack) : message && this.#send(message);
  }

  async #create({ cwd, choice }: Creation, first: Outgoing | undefined): Promise<void> {
    const { sessions } = this.#store;
    try {
      const name = first && commandName(first.text);
      const command = name && (await sessions.commands(undefined, cwd)).find((offered) => offered.name === name);
      // A typing mistake should not leave an empty session behind.
      if (name && !command)
        throw new Error(`There is no command /${name}. A space before the / makes the line a prompt.`);
      await sessions.create({ sessionId: this.#id, cwd, ...requestFor(choice) });
      if (command && !goesAsPrompt(command, first.text, first.images.length > 0))
        await this.#store.commandsOf(this.#id).markTemporary();
    } catch (error) {
      if (isPassing(error)) throw error;
      batch(() => {
        if (isShown(this.#id)) navigate("/", { replace: true });
        else toast(`A session could not be started. ${explain(error)}`);
        this.#giveBack(this.#unsent());
        this.takeBacks.value = [];
        moveDraftToNew(this.#id);
        [folderDraft.value, choiceDraft.value] = [folderDraft.value || (cwd ?? ""), choice];
        problemOf(NEW_SESSION).value = explain(error);
      });
    }
    this.creation.value = undefined;
  }

  async #send(message: Outgoing): Promise<void> {
    const { messageId, text, images, delivery } = message;
    const { sessions } = this.#store;
    const commands = this.#store.commandsOf(this.#id);
    const { signal } = (this.#sending = new AbortController());
    try {
      if (await this.#store.runsCommand(this.#id, text, images.length > 0, { signal })) {
        signal.throwIfAborted();
        // A command is not safe to send again, and takes no images.
        this.#remove((it) => it.messageId === messageId);
        addImages(this.#id, images);
        return void commands.submit(text);
      }
      commands.result.value = undefined;
      const uploadIds = await Promise.all(images.map((file) => this.#store.upload(this.#id, file, { signal })));
      const send = delivery === "steer" ? sessions.steer : sessions.prompt;
      await send(this.#id, { messageId, text, images: uploadIds, canAnswer: true }, { signal });
      saveImages(messageId, []);
      this.#mark(messageId, { isStored: true });
    } catch (error) {
      if (signal.aborted || isPassing(error) || (message.isResent && BUSY.includes(codeOf(error) ?? ""))) {
        this.#mark(messageId, { isResent: true });
        if (signal.aborted) return;
        throw error;
      }
      // Those behind it were written as its sequel.
      this.#giveBack(this.#unsent());
      this.#report(error);
    }
  }

  async #takeBack(request: TakeBack): Promise<void> {
    const { requestId, messageIds, stop } = request;
    const done = () => (this.takeBacks.value = this.takeBacks.value.filter((other) => other !== request));
    try {
      const { messages, unsent } = await this.#store.sessions.takeBack(this.#id, { requestId, messageIds, stop });
      const fetched = await Promise.all(messages.map((message) => this.#store.asDraft(this.#id, message)));
      batch(() => {
        this.#giveBack([...fetched, ...this.messages.value.filter(({ messageId }) => unsent.includes(messageId))]);
        // The others have been taken by a turn.
        for (const id of messageIds) this.#mark(id, { isStored: true });
        done();
      });
    } catch (error) {
      if (isPassing(error) || codeOf(error) === "too-many-calls") throw error;
      batch(() => {
        this.#giveBack(this.#unsent().filter(({ messageId }) => messageIds.includes(messageId)));
        done();
      });
      this.#report(error);
    }
  }

  #giveBack(messages: Pick<Outgoing, "messageId" | "text" | "images">[]): void {
    for (const { messageId } of messages) this.returnedIds.add(messageId);
    batch(() => {
      addToDraft(this.#id, ...messages.map(({ text }) => text));
      addImages(
        this.#id,
        messages.flatMap(({ images }) => images),
      );
      this.#remove(({ messageId }) => this.returnedIds.has(messageId));
    });
  }

  #report(error: unknown): void {
    const isGone = codeOf(error) === "session-not-found";
    if (isGone) moveDraftToNew(this.#id);
    else problemOf(this.#id).value = explain(error);
    if (isGone) toast("The session is gone. What was not sent is in the box of a new session.");
    else if (!isShown(this.#id)) toast(`A message to another session is back in its box. ${explain(error)}`);
  }

  #unsent(): Outgoing[] {
    return this.messages.value.filter(({ isStored }) => !isStored);
  }

  #mark(messageId: string, change: Partial<Outgoing>): void {
    this.messages.value = this.messages.value.map((it) => (it.messageId === messageId ? { ...it, ...change } : it));
  }

  #remove(goes: (message: Outgoing) => boolean): void {
    const gone = this.messages.peek().filter(goes);
    for (const { messageId } of gone) saveImages(messageId, []);
    if (gone.length > 0) this.messages.value = this.messages.peek().filter((message) => !gone.includes(message));
  }
}

function isPassing(error: unknown): boolean {
  return isCutOff(error) || PASSING.includes(codeOf(error) ?? "");
}
