import { useSignal } from "@preact/signals";

import type { Methods } from "../../generated/services/questions/QuestionService.api.js";
import type { Question, QuestionsAsked } from "../../generated/types.js";
import { useAction } from "../../ui/calls.js";
import { Button } from "../../ui/controls.js";
import { focusMessageBox } from "../../ui/focus.js";
import { type Answer, Document, OwnWords, QuestionField } from "./QuestionField.js";

interface QuestionCardProps {
  service: Methods;
  sessionId: string;
  asked: QuestionsAsked;
}

interface FormProps {
  answer(answers: Answer[]): void;
  dismiss(): void;
}

// The card never takes the focus: a key that was meant for the prompt must not answer anything.
export function QuestionCard({ service, sessionId, asked: { id, questions } }: QuestionCardProps) {
  const closing = useAction();
  const close = async (how: () => Promise<unknown>) => {
    if (await closing.run(how)) focusMessageBox();
  };
  const form: FormProps = {
    answer: (answers) => close(() => service.answer(sessionId, { id, answers })),
    dismiss: () => close(() => service.dismiss(sessionId, { id })),
  };
  const [only, ...others] = questions;
  const isReview = only?.document !== undefined && others.length === 0 && !only.multiSelect;
  return (
    <section class="questions" aria-label={isReview ? "Review" : "Questions"}>
      <p class="unseen" role="alert">
        The agent waits for your answer.
      </p>
      {isReview ? <Review question={only} {...form} /> : <Form questions={questions} {...form} />}
    </section>
  );
}

function Form({ questions, answer, dismiss }: FormProps & { questions: Question[] }) {
  const answers = useSignal<Answer[]>(questions.map(({ id }) => ({ id, selected: [], custom: "" })));
  const blanks = answers.value.map(({ selected, custom }) => selected.length === 0 && !custom.trim());
  const isBlank = !blanks.includes(false);
  const submit = (event: Event) => {
    event.preventDefault();
    // Enter within a question leads to the next open one, which may be scrolled out of sight.
    const fields = [...(event.currentTarget as HTMLElement).querySelectorAll("fieldset")];
    const current = fields.findIndex((field) => field.contains(document.activeElement));
    const next = current === -1 ? undefined : fields.find((_, index) => index > current && blanks[index]);
    if (next) next.querySelector<HTMLElement>("input, textarea")?.focus();
    else if (!isBlank) answer(answers.value);
  };
  return (
    <form onSubmit={submit}>
      <div class="fields">
        {questions.map((question, index) => (
          <QuestionField
            question={question}
            answer={answers.value[index]!}
            change={(changed) => (answers.value = answers.value.with(index, changed))}
          />
        ))}
      </div>
      <footer>
        {questions.length > 1 && (
          <span class="hint">
            {blanks.filter((blank) => !blank).length} of {questions.length} answered
          </span>
        )}
        <Button look="quiet" onClick={dismiss}>
          Dismiss
        </Button>
        <Button look="primary" type="submit" disabled={isBlank}>
          Answer
        </Button>
      </footer>
    </form>
  );
}

/** One question about a document, such as a plan. Its first option accepts that, and own words never do. */
function Review({ question, answer, dismiss }: FormProps & { question: Question }) {
  const feedback = useSignal("");
  const [accepting, ...declining] = question.options;
  const send = (selected: string[]) => answer([{ id: question.id, selected, custom: feedback.value }]);
  const hasFeedback = !!feedback.value.trim();
  const submit = (event: Event) => {
    event.preventDefault();
    if (hasFeedback) send([]);
  };
  // The second half of a double click could land on the next card.
  const choose = (label: string) => (click: MouseEvent) => click.detail > 1 || send([label]);
  return (
    <form onSubmit={submit}>
      <h2>{question.question}</h2>
      <Document question={question} />
      <OwnWords label="What should change?" text={feedback.value} change={(text) => (feedback.value = text)} />
      <footer>
        <Button look="quiet" onClick={dismiss}>
          Dismiss
        </Button>
        {declining.map(({ label, description }) => (
          <Button title={description} onClick={choose(label)}>
            {label}
          </Button>
        ))}
        {accepting && (
          <Button look="primary" title={accepting.description} disabled={hasFeedback} onClick={choose(accepting.label)}>
            {accepting.label}
          </Button>
        )}
      </footer>
    </form>
  );
}
