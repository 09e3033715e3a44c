// The TypeScript that README.md and docs/guide.md quote. typing.test.ts checks it, and guide.test.ts runs it.

import * as core from "./generated/core.js";
import { createClient, safe } from "./generated/index.js";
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
