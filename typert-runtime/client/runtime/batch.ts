// A link that sends the calls of one tick in one request.

import { throwIfAborted } from "./abort.js";
import type { Request } from "./call.js";
import type { Link } from "./client.js";
import { RemoteError } from "./errors.js";
import { type FetchResponse, host } from "./host.js";
import { type HttpOptions, envelope, exchange, headersOf } from "./http.js";
import { sendAlone } from "./links.js";
import { type Reply, contentType, parse, refusal, unexpected, unwrap } from "./reply.js";
import { events } from "./sse.js";

/** The defaults suit those of the server. */
export interface BatchOptions {
  /** The most calls in one request. 100 by default. */
  maxCalls?: number | undefined;
  /** The most bytes in one request. 1 MiB by default. */
  maxBytes?: number | undefined;
  /** The most calls in flight. Later ones wait until some end. 1,000 by default. */
  maxConcurrentCalls?: number | undefined;
}

const CONTENT_TYPE = "application/x-ndjson";

interface Entry {
  client: HttpOptions;
  /** Its `headers` are all that it is sent with. */
  request: Request;
  id: string;
  line: string;
  /** Only the first use counts. */
  settle(outcome: unknown): void;
  isSettled: boolean;
  /** Set once it is in a batch that is on its way. */
  cancel?: () => void;
}

/** Sends the calls of one tick together. Streams, files and a call that is alone go as they do with no link. */
export function batch({ maxCalls = 100, maxBytes = 1 << 20, maxConcurrentCalls = 1000 }: BatchOptions = {}): Link {
  if (!(Math.min(maxCalls, maxBytes, maxConcurrentCalls) >= 1)) throw new RangeError("a batch's limits must be at least 1");
  const [waiting, inFlight] = [new Set<Entry>(), new Set<Entry>()];
  const encoder = new host.TextEncoder();
  let lastId = 0;

  const flush = nextTick(() => {
    /** The batch that is being filled, for each client and each set of headers. */
    const open = new Map<HttpOptions, Map<string, { entries: Entry[]; bytes: number }>>();
    const batches: Entry[][] = [];
    for (const entry of waiting) {
      if (inFlight.size >= maxConcurrentCalls) break;
      waiting.delete(entry);
      inFlight.add(entry);
      const own = open.get(entry.client) ?? new Map<string, { entries: Entry[]; bytes: number }>();
      const [key, bytes] = [JSON.stringify(entry.request.headers), encoder.encode(entry.line).length];
      let filling = own.get(key);
      if (!filling || filling.entries.length >= maxCalls || filling.bytes + bytes > maxBytes) {
        batches.push((filling = { entries: [], bytes: 0 }).entries);
        open.set(entry.client, own.set(key, filling));
      }
      filling.entries.push(entry);
      filling.bytes += bytes;
    }
    batches.forEach(send);
  });

  return {
    async call(client, request) {
      if (request.needsHttp) return sendAlone(client, request);
      // Asked now and for each call: on a server, the function may give each user's own token.
      const headers: Record<string, string> = {};
      (await headersOf(client, request.signal, request.headers)).forEach((value, name) => (headers[name] = value));
      throwIfAborted(request.signal);
      return new Promise((resolve) => {
        const id = String(++lastId);
        const settle = (outcome: unknown): void => {
          entry.isSettled = true;
          waiting.delete(entry);
          if (inFlight.delete(entry) && waiting.size) flush();
          resolve(outcome);
        };
        const line = `${envelope(request, id)}\n`;
        const entry: Entry = { client, request: { ...request, headers }, id, line, settle, isSettled: false };
        request.signal.addEventListener("abort", () => {
          if (entry.isSettled) return;
          fail([entry], request.signal.reason);
          entry.cancel?.();
        });
        waiting.add(entry);
        flush();
      });
    },
    stream: events,
  };
}

/** Makes a function that has `task` run once, after all that the present tick has started. */
function nextTick(task: () => void): () => void {
  let isDue = false;
  return () => {
    if (!isDue) host.setTimeout(() => ((isDue = false), task()), 0);
    isDue = true;
  };
}

function fail(entries: Entry[], error: unknown): void {
  for (const entry of entries) if (!entry.isSettled) entry.settle(Promise.reject(error));
}

function send(all: Entry[]): void {
  const entries = all.filter((entry) => !entry.isSettled);
  const [first] = entries;
  if (!first) return;
  const client = { ...first.client, headers: undefined };
  const sent = entries.length > 1 ? sendTogether(client, first.request, entries) : sendAlone(client, first.request).then(first.settle);
  sent.catch((error: unknown) => fail(entries, error));
}

async function sendTogether(client: HttpOptions, { headers: own }: Request, entries: Entry[]): Promise<void> {
  const post = async (path: string, type: string, body: string, { signal } = new host.AbortController()): Promise<FetchResponse> => {
    const headers = await headersOf(client, signal, { ...own, "content-type": type });
    return exchange(client, path, { method: "POST", headers, body, signal });
  };
  const whole = new host.AbortController();
  const hasEnded = (): boolean => entries.every((entry) => entry.isSettled);
  const cancelled: string[] = [];
  /** The server names a batch whose calls have to wait. */
  let batchId: string | undefined;
  const sendCancelled = nextTick(() => {
    if (!batchId || !cancelled.length || whole.signal.aborted) return;
    const order = JSON.stringify({ batch: batchId, rpcIds: cancelled.splice(0) });
    // If it is lost, the methods go on, and their replies are ignored.
    post("$batch/cancel", "application/json", order).then((response) => response.text()).catch(() => {});
  });
  for (const entry of entries) {
    // Leaving cancels all that still runs, and reaches the right server behind a load balancer too.
    entry.cancel = () => (cancelled.push(entry.id), hasEnded() ? whole.abort() : sendCancelled());
  }

  const response = await post("$batch", CONTENT_TYPE, entries.map((entry) => entry.line).join(""), whole);
  if (!response.ok || contentType(response) !== CONTENT_TYPE) {
    const error = await refusal(response);
    if (response.status !== 413) throw refusalOfBatch(response, error);
    // The server's limits are lower than ours. It ran none of the calls, so each half is sent again.
    const half = entries.length >> 1;
    for (const entry of entries) delete entry.cancel;
    return [entries.slice(0, half), entries.slice(half)].forEach(send);
  }

  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  try {
    for await (const line of lines(response)) {
      const reply = Object(parse(line)) as Partial<Reply> & { batch?: string };
      const entry = byId.get(reply.rpcId ?? "");
      byId.delete(reply.rpcId ?? "");
      if (reply.batch) [batchId] = [reply.batch, sendCancelled()];
      else if (!entry || !reply.result) throw unexpected(response, line);
      else if (!entry.isSettled) entry.settle(new Promise((resolve) => resolve(unwrap(reply as Reply))));
      // Nobody waits for the calls that are left.
      if (byId.size && hasEnded()) break;
    }
    fail(entries, new Error("the batch was cut"));
  } finally {
    // Aborting a response that was read to its end could close a connection that is still good.
    if (byId.size) whole.abort();
  }
}

/** A 404 says nothing of any method here, and a 429 says that none ran. */
function refusalOfBatch(response: FetchResponse, error: RemoteError): RemoteError {
  const { status } = response;
  if (status === 429 && contentType(response) === "text/plain") return new RemoteError("too-many-calls", error.message, {});
  if (error.code !== "method-unavailable") return error;
  return new RemoteError("transport-failed", "HTTP 404: the server takes no batches at /api/$batch", { status });
}

/** Each whole line of a body, as it arrives. */
async function* lines(response: FetchResponse): AsyncGenerator<string> {
  // React Native's `fetch` gives a body only once it has ended.
  if (!response.body) return yield* (await response.text()).split("\n").slice(0, -1);
  const [reader, decoder] = [response.body.getReader(), new host.TextDecoder()];
  let partial = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = decoder.decode(chunk.value, { stream: true }).split("\n");
    parts[0] = partial + parts[0];
    partial = parts.pop() ?? "";
    yield* parts;
  }
}
