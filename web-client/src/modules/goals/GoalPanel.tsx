import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Methods } from "../../generated/services/goals/GoalService.api.js";
import type { GoalRef, GoalView } from "../../generated/types.js";
import { codeOf, useAction } from "../../ui/calls.js";
import { Button, Meter, Pill } from "../../ui/controls.js";
import { Prose } from "../../ui/excerpt.js";
import { oneLine } from "../../ui/format.js";
import { Notice, Panel } from "../../ui/layout.js";
import { standing } from "./standing.js";

interface GoalPanelProps {
  goals: Methods;
  sessionId: string;
  /** `undefined` until it is known. */
  goal: GoalView | null | undefined;
  problem: string | undefined;
}

interface Fields {
  objective: string;
  maxGoalRounds: number | undefined;
}

export function GoalPanel({ goals, sessionId, goal, problem }: GoalPanelProps) {
  // A form edits the goal as it was on opening, until the user has been shown that it changed.
  const form = useSignal<{ editing?: GoalView; outdated?: boolean }>();
  const failure = useSignal("");
  const changing = useAction((text) => (failure.value = text));
  const body = useRef<HTMLDivElement>(null);

  const change = async (work: () => Promise<unknown>) => {
    failure.value = "";
    const changed = await changing.run(work);
    // The button that was pressed is about to go.
    if (changed) body.current?.focus();
    return changed;
  };
  const close = () => {
    form.value = undefined;
    failure.value = "";
    body.current?.focus();
  };
  const save = async (fields: Fields) => {
    const { editing, outdated } = form.value!;
    const base = outdated && goal ? goal : editing;
    const edit = (ref: GoalRef) =>
      goals.edit(sessionId, ref, fields).catch((error: unknown) => {
        if (codeOf(error) === "stale-revision") form.value = { editing, outdated: true };
        throw error;
      });
    if (await change(() => (base ? edit(refOf(base)) : goals.create(sessionId, fields)))) close();
  };
  const act = (method: "pause" | "resume" | "complete" | "clear") => () =>
    change(() => goals[method](sessionId, refOf(goal!)));

  const state = goal && standing(goal);
  const running = goal?.phase === "active" && goal.activation === "armed";
  return (
    <Panel title="Goal" aside={<span role="status">{state && <Pill tone={state.tone}>{state.name}</Pill>}</span>}>
      <div class="goal" ref={body} tabIndex={-1}>
        {form.value ? (
          <>
            {form.value.outdated && goal && <p class="hint">It now reads: {oneLine(goal.objective, 1000)}</p>}
            <GoalForm editing={form.value.editing} save={save} cancel={close} />
          </>
        ) : goal && state ? (
          <>
            <Prose text={goal.objective} />
            <Meter label="Rounds used" value={goal.roundsStarted} max={goal.maxGoalRounds} tone={state.tone} />
            <p class="hint">{`${goal.roundsStarted} of ${goal.maxGoalRounds} rounds used`}</p>
            {state.why && <Notice tone="warn">{state.why}</Notice>}
            <div class="actions">
              {goal.phase === "complete" ? (
                <Button icon="plus" onClick={() => (form.value = {})}>
                  New goal
                </Button>
              ) : (
                <>
                  {running ? (
                    <Button icon="pause" onClick={act("pause")}>
                      Pause
                    </Button>
                  ) : goal.roundsStarted < goal.maxGoalRounds ? (
                    <Button look="primary" icon="play" onClick={act("resume")}>
                      Resume
                    </Button>
                  ) : (
                    <Button look="primary" onClick={() => (form.value = { editing: goal })}>
                      Add rounds
                    </Button>
                  )}
                  <Button onClick={act("complete")}>Complete</Button>
                  <Button
                    look="quiet"
                    icon="edit"
                    label="Edit the goal"
                    onClick={() => (form.value = { editing: goal })}
                  />
                </>
              )}
              <Button look="quiet" icon="close" label="Clear the goal" onClick={act("clear")} />
            </div>
          </>
        ) : (
          goal === null && (
            <>
              <p class="hint">The agent works towards a goal in rounds, until it is done.</p>
              <div class="actions">
                <Button icon="goal" onClick={() => (form.value = {})}>
                  Set a goal
                </Button>
              </div>
            </>
          )
        )}
        {(failure.value || problem) && <Notice tone="bad">{failure.value || problem}</Notice>}
      </div>
    </Panel>
  );
}

function GoalForm({
  editing,
  save,
  cancel,
}: {
  editing: GoalView | undefined;
  save(fields: Fields): void;
  cancel(): void;
}) {
  const objective = useSignal(editing?.objective ?? "");
  const cap = useSignal(String(editing?.maxGoalRounds ?? ""));
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current!.focus(), []);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    save({ objective: objective.value, maxGoalRounds: cap.value ? Number(cap.value) : undefined });
  };
  return (
    <form onSubmit={submit} onKeyDown={({ key }) => key === "Escape" && cancel()}>
      <label class="field">
        Objective
        <textarea
          ref={box}
          rows={4}
          required
          value={objective.value}
          onInput={({ currentTarget }) => (objective.value = currentTarget.value)}
        />
      </label>
      <label class="field">
        Most rounds
        <input
          type="number"
          min={1}
          placeholder="Default"
          value={cap.value}
          onInput={({ currentTarget }) => (cap.value = currentTarget.value)}
        />
      </label>
      <div class="actions">
        <Button type="submit" look="primary">
          {editing ? "Save" : "Start"}
        </Button>
        <Button look="quiet" onClick={cancel}>
          Cancel
        </Button>
      </div>
    </form>
  );
}

function refOf({ id, revision }: GoalView): GoalRef {
  return { id, revision };
}
