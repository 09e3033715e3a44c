// Asks the user about each tool call that waits for approval.

import Approvals from "../../generated/services/approvals/ApprovalService.js";
import type { Context } from "../../shell/context.js";
import { WaitingBadge } from "../../ui/WaitingBadge.js";
import { Question } from "./Question.js";

export default function mount({ remote, slots }: Context) {
  const approvals = remote.$mount(Approvals).methods;
  slots.fill("session.badge", ({ item }) => <WaitingBadge item={item} list={approvals.list} label="Approve" />);
  slots.fill("session.prompt", ({ session }) => (
    <>
      {session.approvals.map((pending) => (
        <Question key={pending.id} approvals={approvals} sessionId={session.sessionId} pending={pending} />
      ))}
    </>
  ));
}
