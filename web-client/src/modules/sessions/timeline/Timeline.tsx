import { useSignal } from "@preact/signals";

import type { SessionEvent } from "../../../generated/types.js";
import { EventRow, eventName, eventSummary } from "../../../ui/EventRow.js";
import { duration, plural } from "../../../ui/format.js";
import { Icon } from "../../../ui/Icon.js";
import type { FollowedSession } from "../follow.js";
import { Scroller } from "../Scroller.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function Timeline({ followed }: { followed: FollowedSession }) {
  const filter = useSignal("");
  const all = followed.events.value;
  const words = filter.value.trim().toLowerCase();
  const shown = words
    ? all.filter((event) => `${eventName(event)} ${eventSummary(event)}`.toLowerCase().includes(words))
    : all;
  const took = durations(all);
  return (
    <>
      <div class="timeline-bar column">
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            placeholder="Filter events"
            aria-label="Filter events"
            onInput={({ currentTarget }) => (filter.value = currentTarget.value)}
          />
        </label>
        <span class="hint" role="status">
          {words && `${shown.length} of `}
          {plural(all.length, "event")}
          {followed.hasMore.value && " loaded"}
        </span>
      </div>
      <Scroller followed={followed} label="Timeline">
        <ol class="events">
          {shown.map((event) => (
            <EventRow key={event.seq} event={event} number={event.seq}>
              {took.has(event) && <span class="event-time">{duration(took.get(event)!)}</span>}
              <time class="event-time">{CLOCK.format(event.time)}</time>
            </EventRow>
          ))}
        </ol>
      </Scroller>
    </>
  );
}

/** For each event that ends a turn, a step or a call, how long that took. */
function durations(events: SessionEvent[]): Map<SessionEvent, number> {
  const starts = new Map<string, number>();
  const took = new Map<SessionEvent, number>();
  for (const event of events) {
    const span =
      event.type === "tool/call" || event.type === "tool/result" ? `call ${event.callId}` : event.type.split("/")[0]!;
    if (event.type === "tool/call" || event.type.endsWith("/start")) starts.set(span, event.time);
    else if (starts.has(span)) took.set(event, event.time - starts.get(span)!);
  }
  return took;
}
