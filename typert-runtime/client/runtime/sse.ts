import { type Carried, type Item, type Request, mismatch } from "./call.js";
import { type WireError, fromWire } from "./errors.js";
import { type HttpOptions, send, unwrap } from "./http.js";
import { type Watchdog, watch } from "./retry.js";

/** Reads one stream from one POST. Nothing is read ahead, so a slow loop slows the server. */
export async function* events(options: HttpOptions, request: Request): Carried {
  const resume: Record<string, string> = request.cursor === undefined ? {} : { "last-event-id": request.cursor };
  const headers = { accept: "text/event-stream", ...request.headers, ...resume };
  const [response, rpcId] = await send(options, { ...request, headers });
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
    unwrap(await response.json(), rpcId);
    throw mismatch(request, "is no stream");
  }

  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let watchdog: Watchdog | undefined;
  let isReading = false;
  let lost = new Error("the stream was cut");
  const cancel = (): void => void reader.cancel().catch(() => {});
  const stop = (): void => {
    watchdog?.stop();
    cancel();
  };
  // A custom `fetch` may not tie the body to the signal.
  request.signal.addEventListener("abort", stop);
  // The start of a line that has not ended, and the fields of the event so far.
  let [partial, name, data] = ["", "", ""];
  let id: string | undefined;
  try {
    for (;;) {
      isReading = true;
      const { done, value } = await reader.read();
      isReading = false;
      if (done) throw lost;
      watchdog?.heard();

      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      let items: Item[] = [];
      for (const line of lines) {
        if (line.startsWith("data: ")) data = line.slice(6);
        else if (line.startsWith("id: ")) id = line.slice(4);
        else if (line.startsWith("event: ")) name = line.slice(7);
        if (line || !data) continue;

        const parsed: unknown = JSON.parse(data);
        if (!name) items.push([parsed, id]);
        else if (name === "open") {
          const { resumable, heartbeat } = parsed as { resumable: boolean; heartbeat: number };
          const alive: Watchdog = watch(heartbeat, (error) => {
            // Heartbeats wait unread while the loop is busy with an item.
            if (!isReading) return alive.heard();
            lost = error;
            cancel();
          });
          watchdog = alive;
          yield { resumable, cursor: id };
        } else {
          if (items.length) yield items;
          items = [];
          if (name === "end") return;
          if (name === "error") throw fromWire(parsed as WireError);
        }
        name = data = "";
      }
      if (items.length) yield items;
      watchdog?.heard();
    }
  } finally {
    stop();
  }
}
