import { type Call, type Card, type Column, type RemoteError, createClient, safe } from "./generated/index.js";

const board = document.querySelector<HTMLSelectElement>("#board")!;
const user = document.querySelector<HTMLInputElement>("#user")!;
const title = document.querySelector<HTMLInputElement>("#title")!;
const problem = document.querySelector("#problem")!;

// A header holds ASCII alone, so the name travels percent-encoded.
const remote = createClient({ url: "", headers: () => ({ "x-user": encodeURIComponent(user.value.trim()) }) });

/** The methods of the chosen board, which need no `boardId`. */
const cards = () => remote.$scope("board", board.value).cards;

const NEXT: Record<Column, [label: string, to: Column]> = {
  todo: ["Start", "doing"],
  doing: ["Finish", "done"],
  done: ["Reopen", "todo"],
};

type CardError = RemoteError<"column-full", { limit: number }> | RemoteError<"card-not-found">;

/** Makes a change, and says why if it is refused. */
async function change(call: Call<unknown, CardError>): Promise<boolean> {
  const result = await safe(call);
  if (result.ok) {
    problem.textContent = "";
  } else if (result.error.code === "column-full") {
    problem.textContent = `Finish one of the ${result.error.details.limit} cards in progress first.`;
  } else {
    problem.textContent = result.error.message;
  }
  await show();
  return result.ok;
}

async function show(): Promise<void> {
  const all = await cards().list();
  for (const list of document.querySelectorAll("ul")) {
    list.replaceChildren(...all.filter((card) => card.column === list.id).map(view));
  }
}

function view(card: Card): HTMLElement {
  const [label, to] = NEXT[card.column];
  const item = document.createElement("li");
  item.append(
    element("p", { textContent: card.title }),
    element("small", { textContent: card.author }),
    element("button", { textContent: label, onclick: () => change(cards().move(card.id, to)) }),
    element("button", { textContent: "Remove", onclick: () => change(cards().remove(card.id)) }),
  );
  return item;
}

function element(tag: string, properties: Partial<HTMLElement>): HTMLElement {
  return Object.assign(document.createElement(tag), properties);
}

document.querySelector("form")!.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await change(cards().add({ title: title.value.trim() }))) title.value = "";
});
board.addEventListener("change", show);

board.append(...(await remote.boards.list()).map((it) => new Option(it.title, it.id)));
await show();
