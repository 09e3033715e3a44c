import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import type { SessionItem } from "../generated/types.js";
import { Pill } from "./controls.js";

/** Longer than the host takes to tell of a session's next write. */
const QUIET_MS = 1500;

interface WaitingBadgeProps {
  item: SessionItem;
  /** What waits for a person in a session. */
  list(sessionId: string): Promise<unknown[]>;
  label: string;
}

// Asking costs the host a read of the log, so it is asked only when a running session falls quiet.
export function WaitingBadge({ item: { sessionId, updatedAt }, list, label }: WaitingBadgeProps) {
  const waitingAt = useSignal<number>();
  useEffect(() => {
    const timer = setTimeout(async () => {
      const pending = await list(sessionId).catch(() => []);
      if (pending.length > 0) waitingAt.value = updatedAt;
    }, QUIET_MS);
    return () => clearTimeout(timer);
  }, [updatedAt]);
  return waitingAt.value === updatedAt ? <Pill tone="warn">{label}</Pill> : null;
}
