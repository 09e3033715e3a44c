import { throwIfAborted } from "./abort.js";
import { type Request, asRemoteError } from "./call.js";
import { RemoteError } from "./errors.js";
import { type Signal, host } from "./host.js";

/** The milliseconds to wait after so many failures in a row, or `undefined` to give up. */
export type Retry = (failures: number, error: RemoteError) => number | undefined;

/** From 0.1 s up to 3 s, spread out so that the clients of a restarted server do not come at once. */
export function backOff(failures: number): number {
  return Math.min(50 * 2 ** failures, 3000) * (0.5 + Math.random() / 2);
}

export const twice: Retry = (failures) => (failures <= 2 ? backOff(failures) : undefined);

/** Sends a request until it succeeds, fails in a way that will not pass, or `retry` gives up. */
export async function retrying(
  { endpoint, signal }: Request,
  send: () => Promise<unknown>,
  retry: Retry,
  mayPass: (error: RemoteError) => boolean,
): Promise<unknown> {
  for (let failures = 1; ; failures++) {
    try {
      return await send();
    } catch (cause) {
      const error = asRemoteError(cause, endpoint, signal);
      const delay = mayPass(error) ? retry(failures, error) : undefined;
      if (delay === undefined) throw error;
      await sleep(delay, signal);
      throwIfAborted(signal);
    }
  }
}

/**
 * How many times in a row something else may answer for the gateway, as a proxy does with 502: for a
 * few seconds at the start, where the URL may be wrong, and for minutes once it has worked.
 */
export function patience(wasOpen: boolean): number {
  return wasOpen ? 200 : 6;
}

/** The status of the reply that was not the gateway's, if one came. */
export function statusOf({ code, details }: RemoteError): number | undefined {
  return code === "transport-failed" ? (details as { status?: number }).status : undefined;
}

/** Events began, but not the gateway's: a lost connection if the stream has worked, or else a wrong URL. */
export class Unopened extends RemoteError {
  constructor(status: number) {
    super("transport-failed", `HTTP ${status}: the stream did not open; does a proxy hold its events back?`, { status });
  }
}

/** Whether trying again may help. */
export function isPassing(error: RemoteError, wasOpen = false): boolean {
  const { code } = error;
  if (error instanceof Unopened) return wasOpen;
  if (code === "transport-failed") {
    const status = statusOf(error) ?? 500;
    // 426 is the gateway's answer if it came up just after a WebSocket had failed.
    return status >= 500 || [408, 426, 429].includes(status);
  }
  // What a server says while it shuts down, or while all its clients come back at once.
  return wasOpen && (code === "service-unavailable" || code === "too-many-calls");
}

/** Resolves after `delay`, or as soon as `signal` fires. */
export function sleep(delay: number, signal: Signal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      host.clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = host.setTimeout(wake, signal.aborted ? 0 : delay);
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
  const timer = host.setInterval(() => {
    if (++silent === 3) dead(new Error("the server's heartbeats stopped"));
  }, heartbeat);
  return { heard: () => void (silent = 0), stop: () => host.clearInterval(timer) };
}
