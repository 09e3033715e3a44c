import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { describeInChromium } from "../support/browser.js";
import { binary, serve } from "../support/programs.js";
import { proxy } from "../support/proxy.js";
import { bundle } from "./bundle.js";
import { createClient } from "./generated/index.js";
import { type Carrier, type Control, cases, runCase } from "./stream-cases.js";
import * as guide from "./stream-guide.js";

const CARRIERS: Carrier[] = ["sse", "websocket"];

/** A server of the test's own, behind a proxy. */
async function start(env = {}) {
  let server = await serve(binary("typert-fixture"), ["serve"], env);
  const network = await proxy(server.url);
  onTestFinished(() => (network.close(), server.stop()));
  const direct = createClient({ url: server.url });
  const actions = {
    ...network,
    append: direct.streams.append,
    async restart() {
      await server.stop("SIGTERM");
      server = await serve(binary("typert-fixture"), ["serve"], { ...env, PORT: new URL(server.url).port });
    },
  };
  const control: Control = async (action, ...values) => actions[action](...values);
  return { url: network.url, control, direct };
}

function eachCase(run: (name: string, carrier: Carrier, url: string, control: Control) => Promise<void>): void {
  describe.each(CARRIERS)("over %s", (carrier) => {
    const names = Object.keys(cases).filter((name) => (cases[name].only ?? carrier) === carrier);
    test.each(names)("%s", async (name) => {
      const { url, control } = await start(cases[name].env);
      await run(name, carrier, url, control);
    });
  });
}

describe("in Node", () => {
  eachCase((name, carrier, url, control) => runCase(name, carrier, url, control, WebSocket as never));
});

describeInChromium("in Chromium", (browser) => {
  const script = bundle(`
    import * as client from "./generated/index.js";
    import { runCase } from "./stream-cases.js";
    Object.assign(globalThis, { client, runCase });
  `);

  // A new page takes longer than most cases do.
  let page: Page;
  let runs = 0;

  async function open(url: string) {
    if (!page || page.isClosed()) page = await browser().newPage();
    await page.goto(url);
    await page.addScriptTag({ content: script });
    return page;
  }

  eachCase(async (name, carrier, url, control) => {
    const page = await open(url);
    const uncaught: Error[] = [];
    page.removeAllListeners("pageerror").on("pageerror", (error) => uncaught.push(error));
    const exposed = `control${++runs}`;
    await page.exposeFunction(exposed, control);
    await page.evaluate(`runCase(${JSON.stringify(name)}, "${carrier}", "", ${exposed})`);
    expect(uncaught).toEqual([]);
  });

  test.each(CARRIERS)("closing the tab stops the producer, over %s", async (carrier) => {
    const { url, direct } = await start();
    const page = await open(url);
    const link = carrier === "websocket" ? "client.webSocket()" : "undefined";
    await page.evaluate(`(kept = client.createClient({ url: "", link: ${link} }).streams.idle("tab")).next()`);
    expect(await direct.streams.activity("tab")).toMatchObject({ started: 1, stopped: 0 });
    await page.close();
    await expect.poll(() => direct.streams.activity("tab")).toMatchObject({ started: 1, stopped: 1 });
  });

  test("a page of another origin gets no WebSocket", async () => {
    const [own, other] = [await start(), await start()];
    const page = await open(other.url);
    const ping = (url: string) =>
      page.evaluate(`client.createClient({ url: "${url}", link: client.webSocket() }).calls.ping().catch((it) => it.code)`);
    expect([await ping(other.url), await ping(own.url)]).toEqual(["pong", "transport-failed"]);
  });
});

test("after a long outage, a try that gets no answer is still given up soon", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const tries: number[] = [];
  const fetch = (_: string, { signal }: RequestInit) =>
    new Promise<Response>((_, reject) => {
      if (tries.push(Date.now()) <= 100) reject(new Error("refused"));
      signal!.addEventListener("abort", reject);
    });
  const iterator = createClient({ url: "", fetch }).streams.follow({ retry: () => 1000 })[Symbol.asyncIterator]();
  void iterator.next();
  await vi.advanceTimersByTimeAsync(140_000);
  await iterator.return!();
  expect(tries.slice(101).map((time, at) => time - tries[100 + at])).toEqual([11_000, 21_000]);
});

test("a bundle holds only the carriers that it uses", () => {
  const using = (service: string, options: string) =>
    bundle(`
      import * as core from "./generated/core.js";
      import service from ${JSON.stringify(join(import.meta.dirname, "generated/services", service))};
      core.createClient({ url: "", ${options} }).$mount(service);
    `).match(/last-event-id|typert\.v1|typert-reply/g) ?? [];
  expect(using("calls/Calls.js", "")).toEqual([]);
  expect(new Set(using("streams/Streams.js", ""))).toEqual(new Set(["last-event-id"]));
  expect(using("calls/Calls.js", "link: core.webSocket()")).toEqual(["typert.v1"]);
  expect(using("calls/Calls.js", "link: core.batch()")).toEqual([]);
});

test("the code in the docs", async () => {
  const { url, direct } = await start({ STRICT: "1" });
  const shown: string[] = [];
  await guide.read(direct, (text) => shown.push(text));
  await guide.connect(url, { WebSocket }, (text) => shown.push(text));
  expect(shown).toEqual(["0", "1", "2", "0", "dry after 1", "connecting", "open", "pong", "closed"]);
});
