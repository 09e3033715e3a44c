import { expect, test } from "vitest";

import { describeInChromium } from "../support/browser.js";
import { type App, call, countOf, hang, openApp, say, textOf, watchForReload } from "./rig.js";

async function setGoal({ page, button }: App, objective: string, rounds: number) {
  await button("Start without a message").click();
  await button("Set a goal").click();
  await page.getByLabel("Objective").fill(objective);
  await page.getByLabel("Most rounds").fill(String(rounds));
  await button("Start").click();
  return page.getByRole("region", { name: "Goal" });
}

describeInChromium("a goal", (browser) => {
  test("runs to its cap, gets more rounds, and is completed by the model", async () => {
    const app = await openApp(browser());
    await app.script(say("Started."), say("Nearly."));
    const panel = await setGoal(app, "Ship it", 2);
    await textOf(panel).toMatch(/Blocked[^]*2 of 2 rounds used/);

    await app.button("Add rounds").click();
    await app.page.getByLabel("Most rounds").fill("5");
    await app.button("Save").click();
    await textOf(panel).toContain("2 of 5 rounds used");
    const { id, revision } = await app.api("goals/get", { agentId: app.sessionId() });
    await app.script(call("update_goal", { goal_id: id, revision: revision + 1, action: "complete" }), say("Shipped."));
    await app.button("Resume").click();

    await textOf(panel).toMatch(/Complete[^]*3 of 5 rounds used[^]*New goal/);
    await textOf(app.log).toMatch(/Goal round 1\s+Started\.\s+Goal round 2\s+Nearly\.\s+Goal round 3[^]*Shipped\./);
  });

  test("looks stalled after a failure, and can be resumed, paused, edited, completed and cleared", async () => {
    const app = await openApp(browser());
    const { page, button } = app;
    await app.script({ status: 400, body: "{}" }, hang("Working again"));
    const panel = await setGoal(app, "Ship it", 9);
    await textOf(panel).toMatch(/Stalled[^]*No round starts until you resume/);
    await button("Resume").click();
    await textOf(panel).toMatch(/Active[^]*2 of 9/);
    await button("Pause").click();
    await textOf(panel).toContain("Paused");

    await button("Edit the goal").click();
    await page.getByLabel("Objective").fill("Ship it today");
    const agentId = app.sessionId();
    const { id, revision } = await app.api("goals/get", { agentId });
    await app.api("goals/edit", { agentId, ref: { id, revision }, request: { objective: "Edited elsewhere" } });
    await button("Save").click();
    await textOf(panel.getByRole("alert")).toContain("The goal changed in the meantime");
    await textOf(panel).toContain("Edited elsewhere");
    await button("Save").click();
    await textOf(panel.locator(".prose")).toBe("Ship it today");

    await button("Complete").click();
    await button("New goal").waitFor();
    await button("Clear the goal").click();
    await button("Set a goal").waitFor();
  });

  test("goes away with its row, and comes back, without a reload", async () => {
    const { page, chat, patch, link, button } = await openApp(browser());
    await chat("Hello");
    const reloaded = await watchForReload(page);
    const panel = page.getByRole("region", { name: "Goal" });
    const mounted = () => page.evaluate(() => typeof window.ctx.remote.goals?.create);
    await button("Set a goal").waitFor();
    expect(await mounted()).toBe("function");

    patch([{ id: "goals", disabled: true }]);
    await countOf(panel).toBe(0);
    expect(await page.evaluate(() => "goals" in window.ctx.remote)).toBe(false);
    await chat("Still here");
    await link("Plugins").click();
    await textOf(page.locator("[data-row=goals] .pill")).toBe("disabled");

    patch("- id: goals\n  disabled: [");
    await textOf(page.getByRole("alert")).toMatch(/The last edit was refused[^]*patch\.yml/);
    await textOf(page.locator("[data-row=goals] .pill")).toBe("disabled");

    patch([]);
    await textOf(page.locator("[data-row=goals] .pill")).toBe("active");
    await page.goBack();
    await button("Set a goal").waitFor();
    expect(await mounted()).toBe("function");
    expect(await reloaded()).toBe(false);
  });
});
