import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";

/** Fails if axe finds a serious or critical violation on the page as it is now, in the light theme or the dark. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    // Colours that are still fading would be measured halfway.
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await page.evaluate(() => (window as unknown as { axe: typeof axe }).axe.run());
    const found = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`));
    expect(found, `${colorScheme} theme`).toEqual([]);
  }
}
