// Asks the user about each tool call that waits for approval.

import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import { safe } from "../../generated/core.js";
import type { Methods } from "../../generated/services/approvals/ApprovalService.api.js";
import Approvals from "../../generated/services/approvals/ApprovalService.js";
import type { SessionItem } from "../../generated/types.js";
import type { Context } from "../../shell/context.js";
import { Pill } from "../../ui/controls.js";
import { Question } from "./Question.js";

/** Longer than the host takes to tell of a session's next write. */
const QUIET_MS = 1500;

export default function mount({ remote, slots }: Context) {
  const approvals = remote.$mount(Approvals).methods;
  slots.fill("session.badge", ({ item }) => <Badge approvals={approvals} item={item} />);
  slots.fill("session.prompt", ({ session }) => (
    <>
      {session.approvals.map((pending) => (
        <Question key={pending.id} approvals={approvals} sessionId={session.sessionId} pending={pending} />
      ))}
    </>
  ));
}

// Asking costs the host a read of the log, so it is asked only when a running session falls quiet.
function Badge({ approvals, item: { sessionId, updatedAt } }: { approvals: Methods; item: SessionItem }) {
  const waitingAt = useSignal<number>();
  useEffect(() => {
    const timer = setTimeout(async () => {
      const pending = await safe(approvals.list(sessionId));
      if (pending.ok && pending.value.length > 0) waitingAt.value = updatedAt;
    }, QUIET_MS);
    return () => clearTimeout(timer);
  }, [updatedAt]);
  return waitingAt.value === updatedAt ? <Pill tone="warn">Approve</Pill> : null;
}
