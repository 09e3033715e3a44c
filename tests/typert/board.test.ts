import { expect, onTestFinished, test } from "vitest";
import { describeInChromium } from "../support/browser.js";
import { binary, serve } from "../support/programs.js";

describeInChromium("the example board", (browser) => {
  test("a guard, a typed error and a lookup, from a page", async () => {
    const server = await serve(binary("board"), [], { PORT: "0" });
    onTestFinished(() => server.stop());
    const page = await browser().newPage();
    await page.goto(server.url);
    await page.getByRole("option", { name: "Ideas" }).waitFor({ state: "attached" });
    const problem = () => expect.poll(() => page.getByRole("alert").textContent());
    const column = (name: string) => page.getByRole("region", { name });
    const cards = (name: string) => expect.poll(() => column(name).locator("li p").allTextContents());
    const add = async (title: string) => {
      await page.getByLabel("New card").fill(title);
      await page.getByRole("button", { name: "Add card" }).click();
    };

    await add("Anonymous");
    await problem().toBe("Enter your name to change the board.");

    await page.getByLabel("Your name").fill("Zoë");
    const titles = ["<b>one</b>", "two", "three", "four"];
    for (const title of titles) {
      await add(title);
      await cards("To do").toEqual([title]);
      await expect.poll(() => page.getByLabel("New card").inputValue()).toBe("");
      await column("To do").getByRole("button", { name: "Start" }).click();
      if (title !== "four") await cards("Doing").toContain(title);
    }
    await problem().toBe("Finish one of the 3 cards in progress first.");
    await cards("Doing").toEqual(titles.slice(0, 3));
    expect(await column("To do").locator("small").textContent()).toBe("Zoë");

    await page.getByLabel("Board").selectOption("Ideas");
    await cards("Doing").toEqual([]);
  });
});
