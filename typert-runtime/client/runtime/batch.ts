// A link that gathers the calls of one tick into batches.

import { throwIfAborted } from "./abort.js";
import { type Entry, fail, nextTick, send } from "./batch-request.js";
import type { Request } from "./call.js";
import type { Link } from "./client.js";
import { host } from "./host.js";
import { type HttpOptions, envelope, headersOf } from "./http.js";
import { sendAlone, streamAlone } from "./links.js";

/** The defaults suit those of the server. */
export interface BatchOptions {
  /** The most calls in one request. 100 by default. */
  maxCalls?: number | undefined;
  /** The most bytes in one request. 1 MiB by default. */
  maxBytes?: number | undefined;
  /** The most calls in flight. Later ones wait until some end. 1,000 by default. */
  maxConcurrentCalls?: number | undefined;
}

interface Batch {
  entries: Entry[];
  bytes: number;
}

/** Sends the calls of one tick together. Streams, files and a call that is alone go as they do with no link. */
export function batch({ maxCalls = 100, maxBytes = 1 << 20, maxConcurrentCalls = 1000 }: BatchOptions = {}): Link {
  if (!(Math.min(maxCalls, maxBytes, maxConcurrentCalls) >= 1)) throw new RangeError("a batch's limits must be at least 1");
  /** Each call that waits, and what sends a batch that begins with it. */
  const waiting = new Map<Entry, (entries: Entry[]) => void>();
  const inFlight = new Set<Entry>();
  const encoder = new host.TextEncoder();
  let lastId = 0;

  const flush = nextTick(() => {
    /** The batch that is being filled, for each client and each set of headers. */
    const open = new Map<HttpOptions, Map<string, Batch>>();
    for (const [entry, sendLater] of waiting) {
      if (inFlight.size >= maxConcurrentCalls) break;
      waiting.delete(entry);
      inFlight.add(entry);
      const ofClient = open.get(entry.client) ?? new Map<string, Batch>();
      const [key, bytes] = [JSON.stringify(entry.request.headers), encoder.encode(entry.line).length];
      let filling = ofClient.get(key);
      if (!filling || filling.entries.length >= maxCalls || filling.bytes + bytes > maxBytes) {
        filling = { entries: [], bytes: 0 };
        open.set(entry.client, ofClient.set(key, filling));
        sendLater(filling.entries);
      }
      filling.entries.push(entry);
      filling.bytes += bytes;
    }
  });

  function enqueue(client: HttpOptions, request: Request, resolve: (outcome: unknown) => void): void {
    const id = String(++lastId);
    // A link may have written the arguments anew, with line breaks.
    const line = `${envelope(request, id).replace(/[\r\n]/g, " ")}\n`;
    const settle = (outcome: unknown): void => {
      entry.isSettled = true;
      waiting.delete(entry);
      if (inFlight.delete(entry) && waiting.size) flush();
      resolve(outcome);
    };
    const entry: Entry = { client, request, id, line, settle, isSettled: false };
    request.signal.addEventListener("abort", () => {
      if (entry.isSettled) return;
      fail([entry], request.signal.reason);
      entry.cancel?.();
    });
    // Through a promise of its own, a batch leaves in its first call's async context, and not in the timer's.
    void new Promise<Entry[]>((sendLater) => waiting.set(entry, sendLater)).then(send);
    flush();
  }

  return {
    async call(client, request) {
      if (request.needsHttp) return sendAlone(client, request);
      // Asked now and for each call: on a server, the function may give each user's own token.
      const headers: Record<string, string> = {};
      (await headersOf(client, request.signal, request.headers)).forEach((value, name) => (headers[name] = value));
      throwIfAborted(request.signal);
      return new Promise((resolve) => enqueue(client, { ...request, headers }, resolve));
    },
    stream: streamAlone,
  };
}
