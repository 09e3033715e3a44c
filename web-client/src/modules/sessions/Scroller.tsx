import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

import { useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { useStickToEnd } from "../../ui/scroll.js";
import type { FollowedSession } from "./follow.js";

interface ScrollerProps {
  followed: FollowedSession;
  label: string;
  /** A change scrolls to the end. */
  showEnd?: unknown;
  children: ComponentChildren;
}

/** Stays at the end of a session as it grows, and loads earlier pages on request. */
export function Scroller({ followed, label, showEnd, children }: ScrollerProps) {
  const { ref, stuck, toEnd, keepingPlace } = useStickToEnd();
  const loading = useAction();
  useEffect(toEnd, [showEnd]);
  return (
    <div class="scroller">
      <div ref={ref} role="log" aria-live="off" aria-label={label} tabIndex={0}>
        <div class="column">
          {followed.hasMore.value && (
            <p class="earlier">
              <Button onClick={() => loading.run(async () => keepingPlace(await followed.fetchEarlier()))}>
                {loading.busy ? "Loading…" : "Load earlier"}
              </Button>
            </p>
          )}
          {children}
        </div>
      </div>
      {!stuck.value && <Button icon="down" label="Go to the end" onClick={toEnd} />}
    </div>
  );
}
