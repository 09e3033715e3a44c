import type { ReadonlySignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";

import { useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { useStickToEnd } from "../../ui/scroll.js";

interface ScrollerProps {
  followed: {
    hasMore: ReadonlySignal<boolean>;
    /** Resolves to what shows the page. */
    fetchEarlier(): Promise<() => void>;
  };
  label: string;
  /** A change scrolls to the end. */
  showEnd?: unknown;
  /** Keeps what is in view there, also at the end. */
  isHeld?: boolean;
  /** Called when the user asks for the end. */
  onEnd?(): void;
  children: ComponentChildren;
}

/** Stays at the end of a session as it grows, and loads earlier pages on request. */
export function Scroller({ followed, label, showEnd, isHeld = false, onEnd, children }: ScrollerProps) {
  const { ref, stuck, toEnd, keepingPlace } = useStickToEnd(isHeld);
  const loading = useAction();
  useLayoutEffect(() => void (isHeld || toEnd()), [showEnd]);
  const goToEnd = () => {
    onEnd?.();
    toEnd();
  };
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
      {!stuck.value && <Button icon="down" label="Go to the end" onClick={goToEnd} />}
    </div>
  );
}
