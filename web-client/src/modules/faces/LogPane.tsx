import type { FaceId } from "../../generated/types.js";
import type { Tone } from "../../ui/controls.js";
import { EventRow } from "../../ui/EventRow.js";
import { plural } from "../../ui/format.js";
import { Empty, Notice } from "../../ui/layout.js";
import { type Log, NAMES, type Run, firstDifference } from "./player.js";

const LIST = new Intl.ListFormat("en-GB");

interface LogPaneProps {
  runs: Map<FaceId, Run>;
  selected: FaceId;
  playing: FaceId | undefined;
}

/** The selected face's own log, or another's until it has one. */
export function LogPane({ runs, selected, playing }: LogPaneProps) {
  const logs = [...runs].flatMap(([face, { log }]) => (log ? [{ face, log }] : []));
  const shown = logs.find(({ face }) => face === selected) ?? logs[0];
  const verdict = shown && judge(shown, logs, selected, playing);
  return (
    <section class="pane log" aria-label="Session log">
      <h2>
        Session log <span>{shown && plural(shown.log.events.length, "event")}</span>
      </h2>
      {shown && verdict ? (
        <>
          <Notice tone={verdict.tone}>{verdict.text}</Notice>
          <ol class={shown.face === selected ? "events" : "events borrowed"}>
            {shown.log.events.map((event, index) => (
              <EventRow event={event} number={index + 1} marked={index === verdict.at} />
            ))}
          </ol>
        </>
      ) : (
        <Empty icon="list" title={playing ? "Playing…" : "No log yet"}>
          <p>The events are read from the stored session when the turn has ended.</p>
        </Empty>
      )}
    </section>
  );
}

interface Played {
  face: FaceId;
  log: Log;
}

function judge(
  shown: Played,
  all: Played[],
  selected: FaceId,
  playing: FaceId | undefined,
): { tone: Tone; text: string; at?: number } {
  const name = NAMES[shown.face];
  if (shown.face !== selected) {
    return {
      tone: "neutral",
      text: `This is the log of ${name}. ${playing === selected ? "Playing" : "Play"} ${NAMES[selected]} to compare.`,
    };
  }
  const others = all.filter((other) => other !== shown);
  if (others.length === 0)
    return { tone: "neutral", text: `This is the log of ${name}. Play another face to compare.` };

  const names = (some: Played[]) => LIST.format(some.map(({ face }) => NAMES[face]));
  const differing = others.filter(({ log }) => firstDifference(shown.log, log) !== undefined);
  if (differing.length === 0) return { tone: "good", text: `The same log as ${names(others)}, ids and times aside.` };
  const at = Math.min(...differing.map(({ log }) => firstDifference(shown.log, log)!));
  return { tone: "warn", text: `This log differs from that of ${names(differing)}, first at event ${at + 1}.`, at };
}
