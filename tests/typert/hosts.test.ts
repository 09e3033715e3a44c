// The client as a value, and on a host with React Native's `AbortController`.

import { format, inspect } from "node:util";
import { AbortController as OldController } from "abort-controller";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { type Server, binary, serve } from "../support/programs.js";
import { createClient, safe, webSocket } from "./generated/index.js";

let server: Server;
beforeAll(async () => {
  server = await serve(binary("typert-fixture"), ["serve"]);
});
afterAll(() => server.stop());

test("a client survives what is done to any value, sends nothing, and shows no header", async () => {
  const sent = vi.fn(fetch);
  const remote = createClient({ url: server.url, fetch: sent, headers: { authorization: "Bearer hush" } });
  // The namespace `constructor` has a method `valueOf`.
  for (const value of [remote, remote.calls, remote.constructor, remote.$scope("room", "red")]) {
    expect(await value).toBe(value);
    expect([String(value), `${value}`, "" + value]).toEqual(Array(3).fill("[object Remote]"));
    const shown = [JSON.stringify(value), inspect(value, { depth: null, showHidden: true }), format("%s %o", value, value)];
    expect(shown.join()).not.toContain("Bearer hush");
  }
  expect(inspect(remote)).toContain("divide");
  expect(sent).not.toHaveBeenCalled();
});

test("the link does without `URL`, which in React Native changes a path", async () => {
  const link = webSocket({ WebSocket: WebSocket as never });
  onTestFinished(() => void (link.close(), vi.unstubAllGlobals()));
  vi.stubGlobal("URL", undefined);
  expect(await createClient({ url: server.url, link }).calls.divide(6, 2)).toBe(3);
});

describe.each(["http", "websocket"])("with an AbortSignal that has no reason, over %s", (carrier) => {
  const Current = AbortController;
  function connect() {
    vi.stubGlobal("AbortController", OldController);
    const link = carrier === "websocket" ? webSocket({ WebSocket: WebSocket as never }) : undefined;
    onTestFinished(() => void (link?.close(), vi.unstubAllGlobals()));
    // Node's `fetch` takes only Node's signal.
    const bridged = (url: string, init: RequestInit) => {
      const own = new Current();
      init.signal!.addEventListener("abort", () => own.abort());
      return fetch(url, { ...init, signal: own.signal });
    };
    return { link, remote: createClient({ url: server.url, link, fetch: bridged }) };
  }

  test("calls and streams work", async () => {
    const { remote } = connect();
    const items = [await remote.calls.divide(7, 2)];
    for await (const item of remote.streams.numbers(2)) items.push(item);
    expect(items).toEqual([3, 0, 1]);
  });

  test("aborting cancels", async () => {
    const { remote } = connect();
    const controller = new OldController();
    expect("reason" in controller.signal || "throwIfAborted" in controller.signal).toBe(false);
    const waiting = safe(remote.calls.wait(carrier, { signal: controller.signal as never }));
    await expect.poll(() => remote.calls.history()).toContain(`${carrier} started`);
    controller.abort();
    expect(await waiting).toMatchObject({ error: { code: "cancelled" } });
    await expect.poll(() => remote.calls.history()).toContain(`${carrier} cancelled`);
    await expect(remote.calls.ping({ signal: controller.signal as never })).rejects.toMatchObject({ code: "cancelled" });
  });

  if (carrier === "http") return;
  test("closing the link cancels", async () => {
    const { link, remote } = connect();
    const waiting = safe(remote.calls.wait("closed"));
    await expect.poll(() => remote.calls.history()).toContain("closed started");
    link!.close();
    expect(await waiting).toMatchObject({ error: { code: "cancelled" } });
  });
});
