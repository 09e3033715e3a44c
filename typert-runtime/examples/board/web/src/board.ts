// What a member sees: the choice of boards, and the chosen one as it changes.

import { drawCard } from "./card.js";
import { find } from "./dom.js";
import { attempt, onSubmit } from "./forms.js";
import type { Card, Profile } from "./generated/index.js";
import { remote } from "./remote.js";

const choice = find<HTMLSelectElement>("#board");
const addCard = find<HTMLFormElement>("#add-card");
const createBoard = find<HTMLFormElement>("#create-board");

/** Shows the chosen board, with changes from any tab, until `signal` aborts or the session ends. */
export async function watchBoard(me: Profile, signal: AbortSignal): Promise<void> {
  const boards = await remote.boards.list({ signal });
  choice.replaceChildren(...boards.map(({ id, title }) => new Option(title, id)));
  // The choice is in the URL, so that it survives a reload.
  const { id } = boards.find((board) => `#${board.id}` === location.hash) ?? boards[0];
  choice.value = id;
  createBoard.hidden = me.role !== "admin";

  for await (const cards of remote.cards.watch(id, { signal })) {
    showCards(cards, (card) => drawCard(id, card, me, signal));
    find("#workspace").hidden = false;
  }
}

export function hideBoard(): void {
  find("#workspace").hidden = true;
  for (const list of document.querySelectorAll("ul")) list.replaceChildren();
}

function showCards(cards: Card[], draw: (card: Card) => HTMLElement): void {
  const focused = document.activeElement as HTMLElement | null;
  const items = cards.map(draw);
  for (const list of document.querySelectorAll("ul")) {
    list.replaceChildren(...items.filter((_, at) => cards[at].column === list.id));
  }
  // Moving an element takes its focus away.
  focused?.focus({ preventScroll: true });
}

choice.addEventListener("change", () => (location.hash = choice.value));

onSubmit(addCard, async () => {
  const title = find<HTMLInputElement>("#title").value.trim();
  const result = await attempt(addCard, remote.cards.add(choice.value, { title }));
  if (result.ok) addCard.reset();
});

onSubmit(createBoard, async () => {
  const title = find<HTMLInputElement>("#board-title").value.trim();
  const result = await attempt(createBoard, remote.boards.create(title));
  if (!result.ok) return;
  createBoard.reset();
  location.hash = result.value.id;
});
