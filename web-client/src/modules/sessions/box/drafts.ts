// What is in each session's message box. It outlives a visit to another session, and a reload.

import { type Signal, batch, signal } from "@preact/signals";

import { loadImages, loadList, saveImages, saveList, saveText } from "../../../ui/storage.js";
import type { Choice } from "./Settings.js";

/** Stands for a session's id on the page for a new session. */
export const NEW_SESSION = "";

/** The working folder and the settings on that page. */
export const folderDraft = signal("");
export const choiceDraft = signal<Choice>({});

/** The text in the box. */
export const draftOf = perSession((sessionId) => {
  const key = `draft:${sessionId}`;
  const draft = signal(sessionStorage.getItem(key) ?? "");
  draft.subscribe((text) => saveText(key, text));
  return draft;
});

export const imagesOf = perSession((sessionId) => {
  const key = `images:${sessionId}`;
  const images = signal<File[]>([]);
  void loadImages(key, loadList(key)).then((saved) => {
    addImages(sessionId, saved);
    images.subscribe((files) => saveList(key, saveImages(key, files)));
  });
  return images;
});

/** Texts on their way back into the box, which takes them as soon as that disturbs no typing. */
export const returnedTo = perSession((sessionId) => {
  const key = `returned:${sessionId}`;
  const returned = signal(loadList<string>(key));
  returned.subscribe((texts) => saveList(key, texts));
  return returned;
});

/** Why a message or an image was refused. */
export const problemOf = perSession(() => signal(""));

export function addImages(sessionId: string, files: File[]): void {
  imagesOf(sessionId).value = [...files, ...imagesOf(sessionId).peek()];
}

/** Puts texts into a session's box, in front of what is there. */
export function addToDraft(sessionId: string, ...texts: string[]): void {
  returnedTo(sessionId).value = [...returnedTo(sessionId).peek(), ...texts.filter(Boolean)];
}

export function hasDraft(sessionId: string): boolean {
  return draftOf(sessionId).value !== "" || imagesOf(sessionId).value.length + returnedTo(sessionId).value.length > 0;
}

/** For a session that is gone, or never came to be: its box is emptied into that of a new session. */
export function moveDraftToNew(sessionId: string): void {
  batch(() => {
    addToDraft(NEW_SESSION, ...returnedTo(sessionId).peek(), draftOf(sessionId).peek());
    addImages(NEW_SESSION, imagesOf(sessionId).peek());
    returnedTo(sessionId).value = [];
    draftOf(sessionId).value = "";
    imagesOf(sessionId).value = [];
  });
}

function perSession<Value>(make: (sessionId: string) => Signal<Value>): (sessionId: string) => Signal<Value> {
  const made = new Map<string, Signal<Value>>();
  return (sessionId) => made.get(sessionId) ?? made.set(sessionId, make(sessionId)).get(sessionId)!;
}
