// A link that renews a token when the server no longer takes it.

import { throwIfAborted } from "./abort.js";
import type { Link } from "./client.js";
import type { RemoteError } from "./errors.js";
import { host } from "./host.js";
import { wrapLink } from "./links.js";

/** A call that began during a refresh may be that refresh's own, which must not wait for itself for ever. */
const PATIENCE = 10_000;

/**
 * When a call or a stream fails with `unauthorized`, runs `refresh` and sends it once more. Calls that
 * fail together share one refresh. If that throws, they fail with their own errors.
 */
export function withRefresh(link: Link, refresh: () => unknown): Link {
  /** The latest refresh, which gives whether it worked. */
  let latest: Promise<boolean> | undefined;
  let state: "idle" | "starting" | "running" = "idle";

  function start(): Promise<boolean> {
    state = "starting";
    const done = new Promise((resolve) => resolve(refresh()));
    state = "running";
    return done.then(() => true, () => false).finally(() => (state = "idle"));
  }

  return wrapLink(link, async (call, next) => {
    // The call that `refresh` makes at once is known to be its own.
    if (state === "starting") return next(call);
    const [known, beganDuring] = [latest, state === "running"];
    try {
      return await next(call);
    } catch (error) {
      if ((error as RemoteError).code !== "unauthorized") throw error;
      // If a refresh has ended or begun since the call was sent, its token was the old one.
      if (latest === known && !beganDuring) latest = start();
      const isRenewed = await new Promise((resolve) => {
        const timer = beganDuring ? host.setTimeout(() => resolve(false), PATIENCE) : undefined;
        const end = (hasWorked: boolean): void => (host.clearTimeout(timer), resolve(hasWorked));
        call.signal.addEventListener("abort", () => end(false));
        void latest?.then(end);
        if (call.signal.aborted) end(false);
      });
      throwIfAborted(call.signal);
      if (!isRenewed) throw error;
      return next(call);
    }
  });
}
