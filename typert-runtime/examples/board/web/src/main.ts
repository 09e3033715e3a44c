import { type Call, type Card, type Column, type RemoteError, createClient, safe, webSocket } from "./generated/index.js";
import { NewCardInputSchema } from "./generated/zod.js";

const board = document.querySelector<HTMLSelectElement>("#board")!;
const user = document.querySelector<HTMLInputElement>("#user")!;
const title = document.querySelector<HTMLInputElement>("#title")!;
const problem = document.querySelector("#problem")!;
const connection = document.querySelector("#connection")!;

// Over HTTP each tab's stream would take one of the browser's six connections to this server.
const link = webSocket();
link.subscribe((state) => {
  connection.textContent = state === "open" ? "Live" : state === "idle" ? "Offline: reload the page" : "Connecting…";
});

// A header holds ASCII alone, so the name travels percent-encoded.
const remote = createClient({ url: "", link, headers: () => ({ "x-user": encodeURIComponent(user.value.trim()) }) });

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
  return result.ok;
}

let watching = new AbortController();

/** Shows the chosen board as it changes, here or in any other tab, until another is chosen. */
async function watch(): Promise<void> {
  watching.abort();
  watching = new AbortController();
  for await (const result of safe(cards().watch({ signal: watching.signal }))) {
    if (result.ok) show(result.value);
    else if (result.error.code !== "cancelled") problem.textContent = result.error.message;
  }
}

function show(all: Card[]): void {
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
  // The limits are those on `NewCard` in Rust. The server checks them too.
  const card = NewCardInputSchema.safeParse({ title: title.value.trim() });
  title.ariaInvalid = String(!card.success);
  if (!card.success) problem.textContent = card.error.issues[0].message;
  else if (await change(cards().add(card.data))) title.value = "";
});
board.addEventListener("change", watch);

board.append(...(await remote.boards.list()).map((it) => new Option(it.title, it.id)));
await watch();
