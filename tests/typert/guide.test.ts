import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { type Server, binary, serve } from "../support/programs.js";
import { errorsAndMounts } from "./guide.js";

let server: Server;
beforeAll(async () => {
  server = await serve(binary("typert-fixture"), ["serve"]);
});
afterAll(() => server.stop());

test("the guide's client code runs", async () => {
  const log = vi.spyOn(console, "log").mockReturnValue();
  await errorsAndMounts(server.url);
  expect(log.mock.calls.flat()).toEqual([7, "Hi, red", "Hi, red", "Hello, Ada"]);
});

test("the exchange on the wire page is a real one", async () => {
  const [, body, reply] = `
{"type":"client-request","rpcId":"1","method":"calls/divide","payload":{"args":{"dividend":7,"divisor":2}}}
{"type":"server-response","rpcId":"1","result":{"ok":true,"value":3}}
`.split("\n");
  const headers = { "content-type": "application/json" };
  const response = await fetch(`${server.url}/api/calls/divide`, { method: "POST", headers, body });
  expect(await response.text()).toBe(reply);
});
