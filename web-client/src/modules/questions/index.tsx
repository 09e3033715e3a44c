// Puts the agent's questions, and its plans, to the user.

import Questions from "../../generated/services/questions/QuestionService.js";
import type { Context } from "../../shell/context.js";
import { WaitingBadge } from "../../ui/WaitingBadge.js";
import { QuestionCard } from "./QuestionCard.js";

export default function mount({ remote, slots }: Context) {
  const questions = remote.$mount(Questions).methods;
  slots.fill("session.badge", ({ item }) => <WaitingBadge item={item} list={questions.list} label="Answer" />);
  slots.fill("session.prompt", ({ session }) => (
    <>
      {session.questions.map((asked) => (
        <QuestionCard key={asked.id} service={questions} sessionId={session.sessionId} asked={asked} />
      ))}
    </>
  ));
}
