import { useEffect } from "preact/hooks";

import type { FaceId, FaceList } from "../../generated/types.js";
import { Code } from "../../ui/Code.js";
import { Button, Spinner } from "../../ui/controls.js";
import { Prose } from "../../ui/excerpt.js";
import { Icon } from "../../ui/Icon.js";
import { Empty, Loading, Notice, PageHeader } from "../../ui/layout.js";
import { LogPane } from "./LogPane.js";
import { NAMES, type Player } from "./player.js";
import { Traffic } from "./Traffic.js";

export function FacesPage({ player }: { player: Player }) {
  useEffect(() => void player.load(), []);
  const list = player.list.value;
  return (
    <>
      <PageHeader title="Five faces" />
      {list ? (
        <Stage player={player} list={list} />
      ) : player.problem.value ? (
        <Empty icon="alert" title="The faces cannot be listed">
          <p>{player.problem.value}</p>
          <Button onClick={() => player.load()}>Try again</Button>
        </Empty>
      ) : (
        <Loading />
      )}
    </>
  );
}

function Stage({ player, list: { faces } }: { player: Player; list: FaceList }) {
  const ids = faces.map(({ id }) => id);
  const face = faces.find(({ id }) => id === player.selected.value) ?? faces[0]!;
  const run = player.runs.value.get(face.id);
  const blank = !player.prompt.value.trim();
  const busy = player.playing.value !== undefined;
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    void player.play([face.id]);
  };
  return (
    <div class="faces">
      <p class="lead">
        One kernel, five ways in. Play runs the prompt through a face for real; the session log should not depend on
        which.
      </p>
      <form onSubmit={submit}>
        <input
          class="boxed"
          aria-label="Prompt"
          value={player.prompt.value}
          onInput={({ currentTarget }) => (player.prompt.value = currentTarget.value)}
        />
        <Button type="submit" look="primary" icon="play" disabled={blank || busy}>
          Play
        </Button>
        <Button disabled={blank || busy} onClick={() => player.play(ids)}>
          Play all five
        </Button>
      </form>
      <div class="stage">
        <div class="pane">
          <Tabs player={player} ids={ids} />
          <div class="face" role="tabpanel" aria-label={NAMES[face.id]}>
            {run?.problem && (
              <Notice tone="bad">
                <Prose key={face.id} text={run.problem} />
              </Notice>
            )}
            <section class="config" aria-label="cordis.yml">
              <h2>
                cordis.yml <code>{face.command}</code>
              </h2>
              <Code key={face.id} text={face.config.trimEnd()} language="yaml" wrap />
            </section>
            <Traffic key={face.id} wire={run?.wire} />
          </div>
        </div>
        <LogPane runs={player.runs.value} selected={face.id} playing={player.playing.value} />
      </div>
    </div>
  );
}

function Tabs({ player, ids }: { player: Player; ids: FaceId[] }) {
  const selected = player.selected.value;
  const move = (event: KeyboardEvent) => {
    const at = ids.indexOf(selected);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const index = (to + ids.length) % ids.length;
    player.selected.value = ids[index]!;
    ((event.currentTarget as Element).children[index] as HTMLElement).focus();
  };
  return (
    <div class="face-tabs" role="tablist" aria-label="Faces" onKeyDown={move}>
      {ids.map((id) => {
        const run = player.runs.value.get(id);
        return (
          <button
            type="button"
            role="tab"
            aria-selected={id === selected}
            tabIndex={id === selected ? 0 : -1}
            onClick={() => (player.selected.value = id)}
          >
            {NAMES[id]}
            {id === player.playing.value ? (
              <Spinner label="Playing" />
            ) : (
              run && (
                <span role="img" aria-label={run.problem ? "Failed" : "Completed"}>
                  <Icon name={run.problem ? "alert" : "check"} />
                </span>
              )
            )}
          </button>
        );
      })}
    </div>
  );
}
