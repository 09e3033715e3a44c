import type { Page } from "playwright-core";

/** Types as a Korean input method does: a syllable changes in place until it is committed. */
export async function inputMethod(page: Page) {
  const cdp = await page.context().newCDPSession(page);
  return {
    compose: (text: string) => cdp.send("Input.imeSetComposition", { text, selectionStart: 1, selectionEnd: 1 }),
    commit: (text: string) => cdp.send("Input.insertText", { text }),
    /** Presses a key and leaves the composition open. */
    keyDown: (key: string) => cdp.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key }),
  };
}
