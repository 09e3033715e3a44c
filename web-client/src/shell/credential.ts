// The browser's login. It is kept in localStorage, which belongs to one origin. A cookie would go
// to every port of the host, and so to any server that an agent starts.

import { signal } from "@preact/signals";

const KEY = "login";
/** In localStorage, the last login that was signed out. In sessionStorage, the last that this tab knows of. */
export const SIGNED_OUT = "signed-out";
const REFUSED = "That link or token was not accepted. A link works once, within 10 minutes.";

/** Why the last attempt to log in failed. */
export const loginProblem = signal<string | undefined>(undefined);

/** Read anew for each call, since another tab may have logged in. */
export function headers(): Record<string, string> {
  const login = localStorage.getItem(KEY);
  // Until such a page has gone, it would send its waiting messages with the next person's login.
  return login && !predatesSignOut() ? { authorization: `Bearer ${login}` } : {};
}

/** Whether what this tab holds is from before the last sign-out. */
export function predatesSignOut(): boolean {
  const last = localStorage.getItem(SIGNED_OUT);
  return last !== null && last !== sessionStorage.getItem(SIGNED_OUT);
}

/** Tells the stored login from others, and is no credential. */
export function loginExpiry(): string | undefined {
  return localStorage.getItem(KEY)?.split(".")[1];
}

export function forgetLogin(): void {
  localStorage.removeItem(KEY);
}

/** Takes `?token=` out of the address bar, and logs in with it. */
export async function logInFromAddress(): Promise<void> {
  const url = new URL(location.href);
  const token = tokenIn(url);
  if (token === undefined) return;
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
  await logIn(token);
}

export function tokenIn(url: URL): string | undefined {
  // A token has no space, so one here was a `+` that nobody escaped.
  return url.searchParams.get("token")?.trim().replaceAll(" ", "+");
}

/** Trades a link's token or the API token for a login. If that fails, an earlier login stays. */
export async function logIn(token: string): Promise<boolean> {
  loginProblem.value = await trade(token).catch(() => "The harness could not be reached.");
  return loginProblem.value === undefined;
}

/** Gives the problem, if there is one. */
async function trade(token: string): Promise<string | undefined> {
  // `fetch` throws on some of what is no token.
  if (!/^[!-~]+$/.test(token)) return REFUSED;
  const response = await fetch("/api/login", { method: "POST", headers: { authorization: `Bearer ${token}` } });
  if (response.status === 401) return REFUSED;
  if (response.status === 429) return "Too many wrong tokens were tried. Wait a minute, or use a fresh link.";
  const reply: { login: string; message: string } = await response.json();
  if (!response.ok) return `The harness refused: ${reply.message}.`;
  localStorage.setItem(KEY, reply.login);
  return undefined;
}
