import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, describe } from "vitest";

// `cargo xtask test` finds Chromium, sets this, and says how to install it if there is none.
const executablePath = process.env.CHROMIUM;

/** A suite that shares one Chromium, and is skipped without one. */
export function describeInChromium(name: string, suite: (browser: () => Browser) => void): void {
  describe.skipIf(!executablePath)(name, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    });
    afterAll(() => browser?.close());
    suite(() => browser);
  });
}
