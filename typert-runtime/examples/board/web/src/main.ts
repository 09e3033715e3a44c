// Logs in and out, and shows either the login form or the board.

import { hideBoard, watchBoard } from "./board.js";
import { find } from "./dom.js";
import { attempt, clearErrors, onSubmit } from "./forms.js";
import { RemoteError } from "./generated/index.js";
import { link, remote } from "./remote.js";

const enter = find<HTMLFormElement>("#enter");
let showing = new AbortController();

/** Shows the page for whoever is logged in now. An open stream keeps its caller, so it starts anew. */
async function show(): Promise<void> {
  showing.abort();
  const { signal } = (showing = new AbortController());
  find("#problem").textContent = "";
  try {
    const me = await remote.accounts.me({ signal });
    find("#welcome").hidden = me !== null;
    find("#account").hidden = me === null;
    find("#me").textContent = me && `${me.name} (${me.role})`;
    if (me) await watchBoard(me, signal);
    else hideBoard();
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof RemoteError && error.code === "unauthorized")) return showProblem(error);
    // The session has ended, perhaps in another tab, where a new one may have begun.
    link.renew();
    await show();
  }
}

function showProblem(error: unknown): void {
  console.error(error);
  find("#problem").textContent = "Something went wrong. Reload the page to try again.";
}

onSubmit(enter, async ({ submitter }) => {
  const method = submitter?.id === "sign-up" ? remote.accounts.signUp : remote.accounts.logIn;
  const name = find<HTMLInputElement>("#name").value.trim();
  const result = await attempt(enter, method(name, find<HTMLInputElement>("#password").value));
  if (!result.ok) return;
  // Nothing that was typed stays for the next person.
  for (const form of document.forms) {
    form.reset();
    clearErrors(form);
  }
  // The client has renewed its socket, so calls already go out with the new cookie.
  void show();
});

find("#log-out").addEventListener("click", () => remote.accounts.logOut().then(show, showProblem));
window.addEventListener("hashchange", show);
link.subscribe((state) => {
  find("#connection").textContent = state === "open" ? "Live" : state === "idle" ? "Offline: reload the page" : "Connecting…";
});

await show();
