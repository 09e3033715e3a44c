// The browser's half of web.py: `node web.mjs URL TASK [ARGUMENT…]` prints one task's result.

import { chromium } from "playwright-core";

const [url, task, ...words] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage();
await page.goto(url);
await page.getByLabel("Permission mode").waitFor();

const tasks = {
  async load() {
    await page.waitForLoadState("networkidle");
    const files = await page.evaluate(() => performance.getEntriesByType("resource").map((file) => file.toJSON()));
    const scripts = files.filter(({ name }) => new URL(name).pathname.endsWith(".js"));
    return { scriptBytes: scripts.reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0) };
  },

  async open(session) {
    const ms = await page.locator(`a[href="/s/${session}"]`).evaluate(async (link) => {
      const began = performance.now();
      await new Promise((resolve) => {
        new MutationObserver(() => document.querySelector(".answer") && resolve()).observe(document.body, {
          subtree: true,
          childList: true,
        });
        link.click();
      });
      // A timer that is set in a frame's callback fires once that frame is painted.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      return performance.now() - began;
    });
    return { ms };
  },

  async stream(session, lastWord) {
    await tasks.open(session);
    await page.evaluate(() => {
      window.changes = 0;
      const observer = new MutationObserver((changes) => (window.changes += changes.length));
      window.rows = [...document.querySelectorAll(".transcript > article")];
      for (const row of window.rows)
        observer.observe(row, { subtree: true, childList: true, characterData: true, attributes: true });
    });
    await page.getByLabel("Message", { exact: true }).fill("Say a lot");
    await page.keyboard.press("Enter");
    await page.locator(".answer[aria-busy=false]", { hasText: lastWord }).waitFor();
    return {
      changes: await page.evaluate(() => window.changes + window.rows.filter((row) => !row.isConnected).length),
    };
  },
};

console.log(JSON.stringify(await tasks[task](...words)));
await browser.close();
