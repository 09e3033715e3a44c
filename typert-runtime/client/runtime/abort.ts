// Aborting, on hosts with the oldest form of `AbortSignal` too.

import { type Controller, type Signal, host } from "./host.js";

/** For the signals that do not keep their own. */
const reasons = new WeakMap<Signal, unknown>();

export function abort(controller: Controller, reason: unknown): void {
  if (!controller.signal.aborted) reasons.set(controller.signal, reason);
  controller.abort(reason);
}

export function reasonOf(signal: Signal): unknown {
  return signal.reason ?? reasons.get(signal) ?? new Error("it was aborted");
}

export function throwIfAborted(signal: Signal): void {
  if (signal.aborted) throw reasonOf(signal);
}

/** A mount's signal has all its calls behind one listener, since Node warns of more than ten. */
const followers = new WeakMap<Signal, Set<Controller>>();

function abortFollowers(this: Signal): void {
  for (const follower of followers.get(this) ?? []) abort(follower, reasonOf(this));
}

/** A signal that fires with any of `sources`, and what unhooks it from them. */
export function follow(...sources: (Signal | undefined)[]): [Signal, () => void] {
  // `AbortSignal.any` would leave each call's signal hanging on the mount's.
  const controller = new host.AbortController();
  const hooked = sources.filter((source): source is Signal => !!source);
  for (const source of hooked) {
    if (source.aborted) abort(controller, reasonOf(source));
    followers.set(source, (followers.get(source) ?? new Set<Controller>()).add(controller));
    source.addEventListener("abort", abortFollowers);
  }
  const release = (): void => {
    for (const source of hooked) {
      const others = followers.get(source);
      others?.delete(controller);
      if (!others?.size) source.removeEventListener("abort", abortFollowers);
    }
  };
  return [controller.signal, release];
}
