// Signing out. It ends the login on the server, and leaves nothing unsent for the next person.

import { effect, signal } from "@preact/signals";

import { connection } from "./connection.js";
import { forgetLogin, headers, loginExpiry } from "./credential.js";

// These keys name a login by its expiry.
/** In localStorage, the login whose sign-out the server has not confirmed. */
const ASKED = "signing-out";
/** In localStorage, the last login that was signed out. In sessionStorage, the last that this tab knows of. */
const DONE = "signed-out";
const PATIENCE_MS = 15_000;

/** Why the last attempt to sign out failed. */
export const signOutProblem = signal<string>();

export async function signOut(): Promise<void> {
  signOutProblem.value = undefined;
  const login = loginExpiry() ?? String(Date.now());
  localStorage.setItem(ASKED, login);
  const problem = await endLogin().catch(() => "The harness did not answer, so you may still be logged in.");
  if (problem) signOutProblem.value = problem;
  else finish(login);
}

/** Call it before any module reads its drafts. */
export function followSignOuts(): void {
  // This tab may have been closed, or on another site, at the time.
  if (isBehind()) forgetUnsent();
  addEventListener("storage", leaveIfBehind);
  addEventListener("pageshow", leaveIfBehind);
  // If the reply was lost, the refusal of the login confirms the sign-out.
  effect(() => {
    const asked = connection.value === "logged-out" && localStorage.getItem(ASKED);
    if (asked === loginExpiry()) finish(asked);
  });
}

/** Gives the problem, if there is one. */
async function endLogin(): Promise<string | undefined> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch("/api/logout", { method: "POST", headers: headers(), signal: patience });
  if (response.status === 204) return undefined;
  const { code, message }: { code?: string; message?: string } = await response.json();
  if (code === "unauthorized") return undefined;
  return `You are still logged in: ${message ?? `HTTP ${response.status}`}.`;
}

function finish(login: string): void {
  forgetLogin();
  localStorage.setItem(DONE, login);
  localStorage.removeItem(ASKED);
  leaveIfBehind();
}

function isBehind(): boolean {
  const last = localStorage.getItem(DONE);
  return last !== null && last !== sessionStorage.getItem(DONE);
}

function leaveIfBehind(): void {
  if (!isBehind()) return;
  connection.value = "logged-out";
  // The next page clears it again, in case this one saves a draft as it goes.
  sessionStorage.clear();
  forgetImages();
  location.replace("/");
}

function forgetUnsent(): void {
  sessionStorage.clear();
  sessionStorage.setItem(DONE, localStorage.getItem(DONE)!);
  forgetImages();
}

/** All tabs share them, so after a new login they are the next person's. */
function forgetImages(): void {
  if (loginExpiry() === undefined) indexedDB.deleteDatabase("unsent");
}
