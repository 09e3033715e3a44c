// Unsent text and images. Both outlive a visit to another session, and the text a reload too.

import { type Signal, signal } from "@preact/signals";

const drafts = new Map<string, Signal<string>>();
const images = new Map<string, Signal<File[]>>();

/** The working folder on the page for a new session. */
export const folderDraft = signal("");

/** The text in a session's message box. The page for a new session has the id `""`. */
export function draftOf(sessionId: string): Signal<string> {
  let draft = drafts.get(sessionId);
  if (!draft) {
    const key = `draft:${sessionId}`;
    drafts.set(sessionId, (draft = signal(sessionStorage.getItem(key) ?? "")));
    draft.subscribe((text) => save(key, text));
  }
  return draft;
}

/** The images in a session's message box. */
export function imagesOf(sessionId: string): Signal<File[]> {
  if (!images.has(sessionId)) images.set(sessionId, signal([]));
  return images.get(sessionId)!;
}

export function addImages(sessionId: string, files: File[]): void {
  imagesOf(sessionId).value = [...files, ...imagesOf(sessionId).value];
}

export function removeImages(sessionId: string, files: File[]): void {
  imagesOf(sessionId).value = imagesOf(sessionId).value.filter((file) => !files.includes(file));
}

/** Puts texts into a session's box, in front of what is there. */
export function addToDraft(sessionId: string, ...texts: string[]): void {
  const draft = draftOf(sessionId);
  draft.value = [...texts, draft.value].filter(Boolean).join("\n\n");
}

function save(key: string, text: string): void {
  try {
    if (text) sessionStorage.setItem(key, text);
    else sessionStorage.removeItem(key);
  } catch {
    // Past the storage's quota, a draft lasts only as long as its page.
  }
}
