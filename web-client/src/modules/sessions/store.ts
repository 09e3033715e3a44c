import { signal } from "@preact/signals";

import type { Client } from "../../generated/core.js";
import Changes from "../../generated/services/changes/ChangeService.js";
import Images from "../../generated/services/images/ImageService.js";
import Paths from "../../generated/services/paths/PathService.js";
import Sessions from "../../generated/services/sessions/SessionService.js";
import Timeline from "../../generated/services/timeline/TimelineService.js";
import type { ImageInfo, SessionDefaults, SessionItem, SessionList } from "../../generated/types.js";
import { CommandRunner, SHELL, commandName, goesAsPrompt } from "./box/commands.js";

export type Delivery = "queue" | "steer";

/** What the parts of this module share. */
export class Store {
  readonly sessions;
  readonly changes;
  readonly paths;
  readonly timeline;
  readonly defaults = signal<SessionDefaults>();
  /** The newest sessions, as the sidebar last saw them. */
  readonly recent = signal<SessionItem[]>([]);
  readonly #images;
  readonly #runners = new Map<string, CommandRunner>();

  constructor(remote: Client) {
    this.sessions = remote.$mount(Sessions).methods;
    this.changes = remote.$mount(Changes).methods;
    this.paths = remote.$mount(Paths).methods;
    this.timeline = remote.$mount(Timeline).methods;
    this.#images = remote.$mount(Images).methods;
  }

  async prompt(sessionId: string, text: string, files: File[], delivery: Delivery): Promise<void> {
    const uploaded = await Promise.all(files.map((file) => this.#images.upload(sessionId, file)));
    const images = uploaded.map(({ uploadId }) => uploadId);
    const send = delivery === "steer" ? this.sessions.steer : this.sessions.prompt;
    await send(sessionId, { text, images, canAnswer: true });
  }

  async download(sessionId: string, { id, name = "image" }: ImageInfo): Promise<File> {
    const blob = await (await this.#images.download(sessionId, id)).blob();
    return new File([blob], name, { type: blob.type });
  }

  /** Whether a line of the message box is run as a command. Any other is sent as a prompt. */
  async runsCommand(sessionId: string, line: string, hasImages: boolean): Promise<boolean> {
    const name = commandName(line);
    if (name === undefined || name === SHELL) return name === SHELL;
    const commands = await this.sessions.commands(sessionId).catch(() => []);
    return !commands.some((command) => command.name === name && goesAsPrompt(command, line, hasImages));
  }

  commandsOf(sessionId: string): CommandRunner {
    if (!this.#runners.has(sessionId)) this.#runners.set(sessionId, new CommandRunner(this.sessions, sessionId));
    return this.#runners.get(sessionId)!;
  }

  async loadDefaults(options?: { signal: AbortSignal }): Promise<void> {
    this.defaults.value = await this.sessions.defaults(options);
  }

  /** The list of sessions. Each opening reads the defaults too, since a restarted host may have a key or another model. */
  async *watch(limit: number, options: { signal: AbortSignal }): AsyncIterable<SessionList> {
    await this.loadDefaults(options);
    for await (const list of this.sessions.watch({ limit }, options)) {
      this.recent.value = list.items;
      yield list;
    }
  }
}
