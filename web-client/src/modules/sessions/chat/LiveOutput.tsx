import { useComputed } from "@preact/signals";
import { useRef } from "preact/hooks";

import { useOpenSession } from "../context.js";

/**
 * The last lines of a call's running command, or without `callId`, of the user's own. They stay
 * when it ends, since its result comes a moment later.
 */
export function useLiveOutput(callId?: string): string {
  const { followed } = useOpenSession();
  const newest = useComputed(() => followed.live.value?.outputs.find((it) => it.callId === callId)?.text);
  const kept = useRef("");
  return (kept.current = newest.value ?? kept.current);
}

// A screen reader is not told of changes that come ten times a second.
export function LiveOutput({ text }: { text: string }) {
  if (!text) return null;
  return (
    <div class="code wrap" role="group" aria-label="Output so far" aria-live="off">
      <pre>
        <code>{text}</code>
      </pre>
    </div>
  );
}

/** What the user's `!` command has printed. Draw it only while that runs. */
export function ShellOutput() {
  return <LiveOutput text={useLiveOutput()} />;
}
