// The TypeScript that README.md and the docs quote. typing.test.ts checks it, and guide.test.ts runs it.

import * as core from "./generated/core.js";
import { type Remote, type SignUp, createClient, safe } from "./generated/index.js";
import calls from "./generated/services/calls/Calls.js";

export async function errorsAndMounts(url: string): Promise<void> {
  const remote = createClient({ url });

  const result = await safe(remote.calls.divide(7, 0));
  if (!result.ok && result.error.code === "division-by-zero") console.log(result.error.details.dividend);

  const client = core.createClient({ url });
  const { methods, unmount } = client.$mount(calls);
  console.log(await methods.greet("Hi", "red"));
  console.log(await remote.$scope("room", "red").calls.greet("Hi"));
  unmount();

  const greeting: string = await remote.greeter.greet("Ada");
  console.log(greeting);
}

const WORDS: Record<string, (limit: unknown) => string> = {
  "min-length": (limit) => `Mindestens ${String(limit)} Zeichen`,
  reserved: () => "Reserviert",
  taken: () => "Schon vergeben",
};

/** The text to show beside each input, by its JSON Pointer. */
export async function submit(remote: Remote, form: SignUp): Promise<Record<string, string>> {
  const result = await safe(remote.accounts.signUp(form));
  if (result.ok) return {};
  if (result.error.code !== "input-invalid") throw result.error;
  const { issues } = result.error.details;
  return Object.fromEntries(issues.map((it) => [it.path, WORDS[it.kind]?.(it.limit) ?? it.message]));
}
