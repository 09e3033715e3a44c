// One card: its text, its buttons and its attachment.

import { find } from "./dom.js";
import { attempt } from "./forms.js";
import { type BoardId, type Card, type Column, type Profile, type Progress, downloadUrl } from "./generated/index.js";
import { remote } from "./remote.js";

const NEXT: Record<Column, [label: string, to: Column]> = {
  todo: ["Start", "doing"],
  doing: ["Finish", "done"],
  done: ["Reopen", "todo"],
};

/**
 * Fills in the card's element, or a new one. Text from users only ever goes into `textContent`.
 * `left` fires when the board is no longer shown, and cancels an upload.
 */
export function drawCard(boardId: BoardId, card: Card, me: Profile, left: AbortSignal): HTMLElement {
  // These methods need no `boardId`.
  const { cards, attachments } = remote.$scope("board", boardId);
  // An element is kept between changes, since it may be showing an upload or an error.
  const item = document.getElementById(`card-${card.id}`) ?? newItem(card.id);
  const [label, to] = NEXT[card.column];

  find("h3", item).textContent = card.title;
  find("small", item).textContent = card.author;
  find(".move", item).textContent = label;
  find(".move", item).onclick = () => attempt(item, cards.move(card.id, to));
  find(".remove", item).onclick = () => attempt(item, cards.remove(card.id));
  find("input", item).onchange = () => upload(item, boardId, card.id, left);

  const link = find<HTMLAnchorElement>("a", item);
  link.hidden = card.attachment === null;
  link.textContent = card.attachment;
  link.href = downloadUrl(attachments.download, card.id);

  // The server enforces this. The page only leaves out what would be refused.
  const mayChange = card.author === me.name || me.role === "admin";
  find(".attach", item).hidden = find(".remove", item).hidden = !mayChange;
  return item;
}

function newItem(cardId: number): HTMLElement {
  const item = find("li", document.importNode(find<HTMLTemplateElement>("#card").content, true));
  item.id = `card-${cardId}`;
  find(".file-error", item).id = `file-error-${cardId}`;
  find("input", item).setAttribute("aria-describedby", `file-error-${cardId}`);
  return item;
}

async function upload(item: HTMLElement, boardId: BoardId, cardId: number, left: AbortSignal): Promise<void> {
  const input = find<HTMLInputElement>("input", item);
  const file = input.files?.[0];
  if (!file) return;

  const bar = find<HTMLProgressElement>("progress", item);
  const onProgress = ({ loaded }: Progress) => (bar.value = loaded);
  const cancel = new AbortController();
  find(".cancel", item).onclick = () => cancel.abort();
  const signal = AbortSignal.any([cancel.signal, left]);
  [bar.value, bar.max] = [0, file.size];

  find(".upload", item).hidden = false;
  input.disabled = true;
  await attempt(item, remote.attachments.upload(boardId, cardId, file, { onProgress, signal }));
  input.disabled = false;
  find(".upload", item).hidden = true;
  // Otherwise choosing the same file again would be no change.
  input.value = "";
}
