import { onTestFinished, test } from "vitest";
import { describeInChromium } from "../support/browser.js";
import { proxy } from "../support/proxy.js";
import { serveBoard, visit } from "./board.js";

describeInChromium("the example board", (browser) => {
  test("two tabs update live, and one that was cut off catches up", async () => {
    const server = await serveBoard();
    const network = await proxy(server.url);
    onTestFinished(() => network.close());
    const [first, second] = [await visit(browser(), server.url), await visit(browser(), network.url)];
    await first.enter("Sign up", "one");
    await second.enter("Sign up", "two");

    await first.add("Ship it");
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
