// Aborting, on hosts with the oldest form of `AbortSignal` too.

import { type Controller, type Signal, host } from "./host.js";

/** What it throws is only the `cause` of a call's error, so the reason may be missing. */
export function throwIfAborted(signal: Signal): void {
  if (signal.aborted) throw signal.reason;
}

/** A mount's signal has all its calls behind one listener, since Node warns of more than ten. */
const followers = new WeakMap<Signal, Set<Controller>>();

function abortFollowers(this: Signal): void {
  for (const follower of followers.get(this) ?? []) follower.abort(this.reason);
}

/** A signal that fires with any of `sources`, and what unhooks it from them. */
export function follow(...sources: (Signal | undefined)[]): [Signal, () => void] {
  // `AbortSignal.any` would leave each call's signal hanging on the mount's.
  const controller = new host.AbortController();
  const unhooks = sources.map((source) => source && hook(controller, source));
  return [controller.signal, () => unhooks.forEach((unhook) => unhook?.())];
}

function hook(controller: Controller, source: Signal): () => void {
  const others = followers.get(source) ?? new Set();
  followers.set(source, others.add(controller));
  source.addEventListener("abort", abortFollowers);
  if (source.aborted) controller.abort(source.reason);
  return () => {
    others.delete(controller);
    if (!others.size) source.removeEventListener("abort", abortFollowers);
  };
}

/** For the signals that do not keep their own. */
const reasons = new WeakMap<Signal, unknown>();

/** Aborts with a reason that `reasonOf` gives on any host, for a link to say why it ended. */
export function abort(controller: Controller, reason: unknown): void {
  if (!controller.signal.aborted) reasons.set(controller.signal, reason);
  controller.abort(reason);
}

export function reasonOf(signal: Signal): unknown {
  return signal.reason ?? reasons.get(signal) ?? new Error("it was aborted");
}
