// A link that renews a token when the server no longer takes it.

import { throwIfAborted } from "./abort.js";
import type { Link } from "./client.js";
import type { RemoteError } from "./errors.js";
import { host } from "./host.js";
import { wrapLink } from "./links.js";

export interface RefreshOptions {
  /** The milliseconds after which a refresh counts as failed. 10,000 by default. */
  timeout?: number | undefined;
}

/**
 * When a call or a stream fails with `unauthorized`, runs `refresh` and sends it once more. Calls that
 * fail together share one refresh. If that fails, they fail with their own errors.
 */
export function withRefresh(link: Link, refresh: () => unknown, { timeout = 10_000 }: RefreshOptions = {}): Link {
  /** The latest refresh, which gives whether it worked. */
  let latest: Promise<boolean> | undefined;
  let state: "idle" | "starting" | "running" = "idle";

  async function start(): Promise<boolean> {
    state = "starting";
    const refreshed = new Promise((resolve) => resolve(refresh()));
    state = "running";
    let timer: unknown;
    const hasWorked = await new Promise<boolean>((resolve) => {
      // Timers take no longer delay.
      timer = host.setTimeout(() => resolve(false), Math.min(timeout, 2 ** 31 - 1));
      // A socket keeps the cookies that it opened with.
      refreshed.then(() => link.renew?.()).then(() => resolve(true), () => resolve(false));
    });
    host.clearTimeout(timer);
    state = "idle";
    return hasWorked;
  }

  return wrapLink(link, async (call, next) => {
    // A call that `refresh` makes at once is its own, and must not wait for it.
    if (state === "starting") return next(call);
    const ended = state === "idle" ? latest : null;
    try {
      return await next(call);
    } catch (error) {
      if ((error as RemoteError).code !== "unauthorized") throw error;
      // If a refresh has run at any time since the call was sent, its token was the old one.
      if (latest === ended) latest = start();
      throwIfAborted(call.signal);
      const hasWorked = await new Promise((resolve) => {
        call.signal.addEventListener("abort", () => resolve(false));
        void latest?.then(resolve);
      });
      if (!hasWorked) throw error;
      return next(call);
    }
  });
}
