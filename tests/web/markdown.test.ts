import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect, onTestFinished, test } from "vitest";

import { GrowingText, lex } from "../../web-client/src/ui/lexer.js";
import { describeInChromium } from "../support/browser.js";
import { call, countOf, openApp, say, textOf } from "./rig.js";

test("a text that grows is lexed as it would be whole", () => {
  const pieces = [
    "# Title\n",
    "words ",
    "**bold**",
    "\n",
    "\n\n",
    "- item\n",
    "  more\n",
    "1. one\n",
    "2",
    ". two\n",
    "```js\n",
    "```\n",
    "> quote\n",
    "| a | b |\n",
    "|---|---|\n",
    "===\n",
    "    code\n",
    "\r\n",
  ];
  const shape = (tokens) => tokens.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);
  let seed = 7;
  for (let round = 0; round < 200; round++) {
    const growing = new GrowingText();
    let text = "";
    for (let step = 0; step < 25; step++) {
      text += pieces[(seed = (seed * 48_271) % 0x7fff_ffff) % pieces.length];
      expect(shape(growing.blocks(text)), JSON.stringify(text)).toEqual(shape(lex(text)));
    }
  }
});

test.for([
  [10_000, "table"],
  [10_010, "paragraph"],
] as const)("%i cells are drawn as a %s", ([cells, type]) => {
  const row = "|a".repeat(10) + "|\n";
  expect(lex(row + "|:-".repeat(10) + "|\n" + row.repeat(cells / 10 - 1))[0].type).toBe(type);
});

describeInChromium("hostile text", (browser) => {
  test("stays text, and loads nothing, even with no content security policy", async () => {
    const fetched: string[] = [];
    const spy = createServer((request, response) => (fetched.push(request.url!), response.end()));
    await once(spy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void spy.close());
    const there = `http://127.0.0.1:${(spy.address() as AddressInfo).port}`;
    const markup = `<img src="${there}/html" onerror="window.hacked=1"><script>window.hacked=1</script>`;
    const answer = [
      markup,
      `Inline <iframe src="${there}/frame"></iframe> and <style>* { display: none }</style> &lt;b&gt;`,
      `![secret](${there}/image?key=1) ![by reference][image]\n\n[image]: ${there}/reference`,
      "[a](javascript:window.hacked=1) [b](JaVaScRiPt&#58;window.hacked=1) [c](<java\tscript:window.hacked=1>) <javascript:window.hacked=1>",
      `[d](data:text/html,x) [e](/?token=x) [f](//127.0.0.1/x) [g](file:///x) [safe](${there}/link '" onclick="window.hacked=1')`,
      `\`\`\`html"><img src=x>\n${markup}\n\`\`\`\n\n\`\`\`html\n${markup}\n\`\`\`\n\n\`\`\`constructor\nx\n\`\`\``,
      `| ${markup} |\n|---|\n| [h](vbscript:x) |`,
      "The end.",
    ].join("\n\n");

    const { page, log, script, send, link } = await openApp(browser(), { context: { bypassCSP: true } });
    await script(
      call("bash", { command: `echo '${markup}'` }),
      call("write", { file_path: "<img src=x>", content: markup }),
      call("todo_write", { todos: [{ content: markup, status: "pending" }] }),
      call(markup, {}),
      say(answer, { reasoning: answer }),
    );
    await send(markup);
    await log.locator(".answer[aria-busy=false]", { hasText: "The end." }).waitFor();
    await log.locator(".markdown .hljs-tag").first().waitFor();

    const links = await log.getByRole("link").evaluateAll((all) => all.map((it) => [it.textContent, it.href, it.rel]));
    expect(links).toEqual([
      ["[image: secret]", `${there}/image?key=1`, "noopener noreferrer"],
      ["[image: by reference]", `${there}/reference`, "noopener noreferrer"],
      ["safe", `${there}/link`, "noopener noreferrer"],
    ]);
    await textOf(log.locator(".markdown")).toContain(markup);
    await textOf(log.locator(".markdown")).toContain("</style> <b>");
    await log.getByText("Reasoning").click();
    const planted = page
      .locator("body")
      .locator("img:not([src='/icon.svg']), script, iframe, style, b, [onerror], [onclick]");
    await countOf(planted).toBe(0);
    await link("Timeline").click();
    await page.locator("[data-event='tool/result'] summary").first().click();
    await countOf(planted).toBe(0);
    expect(await page.evaluate(() => window.hacked)).toBeUndefined();
    expect(fetched).toEqual([]);
  });

  test("cannot make the page draw without bound", async () => {
    const { page, log, script, send } = await openApp(browser());
    const bombs = [
      ">".repeat(20_000),
      `${"*".repeat(9000)}a${"*".repeat(9000)}`,
      `${"|a".repeat(3000)}|\n${"|-".repeat(3000)}|\n${"x\n".repeat(1500)}`,
    ];
    await script(...bombs.map((bomb, index) => say(`Bomb ${index}\n\n${bomb}`)));
    const manyNames = Object.fromEntries(Array.from({ length: 5000 }, (_, name) => [name, 0]));
    await script(
      call("read", manyNames),
      call("read", `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`),
      say("Called."),
    );
    for (const index of bombs.keys()) {
      await send("Go on");
      await log.locator(".answer[aria-busy=false]", { hasText: `Bomb ${index}` }).waitFor();
    }
    await send("Now the tools");
    await textOf(log).toMatch(/Failed[^]*Failed[^]*Called\./);
    expect(await page.locator("*").count()).toBeLessThan(2000);
  });
});
