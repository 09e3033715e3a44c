import type { RemoteError } from "./errors.js";

/** The milliseconds to wait after so many failures in a row, or `undefined` to give up. */
export type Retry = (failures: number, error: RemoteError) => number | undefined;

/** From 0.1 s up to 3 s, spread out so that the clients of a restarted server do not come at once. */
export function backOff(failures: number): number {
  return Math.min(50 * 2 ** failures, 3000) * (0.5 + Math.random() / 2);
}

/** Whether trying again may help. */
export function isPassing({ code, details }: RemoteError, wasOpen = false): boolean {
  if (code === "transport-failed") {
    const { status = 500 } = details as { status?: number };
    return status >= 500 || status === 408 || status === 429;
  }
  // What a server says while it shuts down, or while all its clients come back at once.
  return wasOpen && (code === "service-unavailable" || code === "too-many-calls");
}

/** Resolves after `delay`, or as soon as `signal` fires. */
export function sleep(delay: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : delay);
    signal.addEventListener("abort", wake);
  });
}

export interface Watchdog {
  heard(): void;
  stop(): void;
}

/** Calls `dead` after three heartbeats of silence. It counts ticks, so a frozen page is not misled. */
export function watch(heartbeat: number, dead: (error: Error) => void): Watchdog {
  let silent = 0;
  const timer = setInterval(() => {
    if (++silent === 3) dead(new Error("the server's heartbeats stopped"));
  }, heartbeat);
  return { heard: () => void (silent = 0), stop: () => clearInterval(timer) };
}
