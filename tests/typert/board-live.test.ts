import { expect, onTestFinished, test } from "vitest";
import { describeInChromium } from "../support/browser.js";
import { binary, serve } from "../support/programs.js";
import { proxy } from "../support/proxy.js";

describeInChromium("the example board", (browser) => {
  test("two tabs update live, and one that was cut off catches up", async () => {
    const server = await serve(binary("board"), [], { PORT: "0" });
    const network = await proxy(server.url);
    const window = await browser().newContext();
    onTestFinished(() => (network.close(), server.stop()));
    const open = async (url: string, name: string) => {
      const page = await window.newPage();
      await page.goto(url);
      await page.getByRole("option", { name: "Ideas" }).waitFor({ state: "attached" });
      await page.getByLabel("Your name").fill(name);
      const cards = (name: string) => expect.poll(() => page.getByRole("region", { name }).locator("li p").allTextContents());
      const click = (name: string) => page.getByRole("button", { name }).click();
      return { page, cards, click, status: () => expect.poll(() => page.getByRole("status").textContent()) };
    };
    const [first, second] = [await open(server.url, "one"), await open(network.url, "two")];

    await first.page.getByLabel("New card").fill("Ship it");
    await first.click("Add card");
    await second.cards("To do").toEqual(["Ship it"]);
    await second.click("Start");
    await first.cards("Doing").toEqual(["Ship it"]);

    network.setDown(true);
    await second.status().toBe("Connecting…");
    await first.click("Finish");
    await first.cards("Done").toEqual(["Ship it"]);
    network.setDown(false);
    await second.status().toBe("Live");
    await second.cards("Done").toEqual(["Ship it"]);
  });
});
