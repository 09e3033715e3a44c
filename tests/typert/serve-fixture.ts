import { onTestFinished } from "vitest";
import { binary, serve } from "../support/programs.js";

/** The URL of the fixture's server, until the test ends. */
export async function serveFixture(env = {}): Promise<string> {
  const server = await serve(binary("typert-fixture"), ["serve"], env);
  onTestFinished(() => server.stop());
  return server.url;
}
