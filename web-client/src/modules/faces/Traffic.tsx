import { useMemo } from "preact/hooks";

import { Code } from "../../ui/Code.js";
import { Fold } from "../../ui/controls.js";
import { oneLine, plural } from "../../ui/format.js";
import { useStickToEnd } from "../../ui/scroll.js";
import type { Wire } from "./player.js";

export function Traffic({ wire }: { wire: Wire[] | undefined }) {
  const { ref } = useStickToEnd();
  return (
    <section class="traffic" aria-label="Wire traffic">
      <h2>
        Wire traffic <span>{wire && plural(wire.length, "message")}</span>
      </h2>
      <div ref={ref}>
        <div>
          {!wire && <p class="hint">Press Play to see what passes between a client and this face.</p>}
          <ol class="events">
            {wire?.map((message) => (
              <Message message={message} />
            ))}
          </ol>
        </div>
      </div>
    </section>
  );
}

function Message({ message }: { message: Wire }) {
  return useMemo(() => {
    const { direction, text } = message;
    const summary = (
      <>
        <span class="direction" role="img" aria-label={direction} title={direction}>
          {direction === "sent" ? "→" : "←"}
        </span>
        <span class="event-summary">{oneLine(text)}</span>
      </>
    );
    return (
      <li class={direction}>
        <Fold class="event" summary={summary}>
          <Code text={text} language={text.startsWith("{") ? "json" : undefined} wrap />
        </Fold>
      </li>
    );
  }, [message]);
}
