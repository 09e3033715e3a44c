import { type Request, follow } from "./call.js";
import type { Link } from "./client.js";
import { type Connection, type SocketConstructor, connect } from "./connection.js";
import { RemoteError } from "./errors.js";
import { type HttpOptions, headersOf, refusal, urlOf } from "./http.js";
import { backOff, isPassing, sleep } from "./retry.js";

/** It is `idle` before the first call, and after the server has refused the connection. */
export type LinkState = "idle" | "connecting" | "open" | "reconnecting" | "closed";

export interface WebSocketOptions {
  /** Used in place of the global `WebSocket`. In Node 20, pass that of the `ws` package. */
  WebSocket?: SocketConstructor | undefined;
}

export interface WebSocketLink extends Link {
  readonly state: LinkState;
  /** Calls `listener` after each change of `state`, until the function that it returns is called. */
  readonly subscribe: (listener: (state: LinkState) => void) => () => void;
  /** Closes the link for good. Its calls and streams fail with `cancelled`. */
  readonly close: () => void;
}

const CONNECT_PATIENCE = 10_000;

/** Carries a client's calls and streams on one WebSocket, which opens at the first of them. */
export function webSocket(options: WebSocketOptions = {}): WebSocketLink {
  const Socket = options.WebSocket ?? (globalThis.WebSocket as SocketConstructor | undefined);
  if (!Socket) throw new TypeError("there is no global WebSocket; pass one, as in webSocket({ WebSocket })");
  const closed = new AbortController();
  const listeners = new Set<(state: LinkState) => void>();
  /** The calls that wait for the next attempt to connect. */
  const waiting = new Set<(outcome: Connection | Promise<never>) => void>();
  let state: LinkState = "idle";
  let client: HttpOptions | undefined;
  let current: Connection | undefined;
  let pause: AbortController | undefined;

  function enter(next: LinkState): void {
    if (state === next || state === "closed") return;
    state = next;
    // A listener that throws must not take the link with it.
    for (const listener of listeners) queueMicrotask(() => listeners.has(listener) && listener(next));
  }

  async function stayConnected(Constructor: SocketConstructor, server: HttpOptions): Promise<void> {
    enter("connecting");
    for (let failures = 1; !closed.signal.aborted; failures++) {
      const life = new AbortController();
      const [ended, release] = follow(life.signal, closed.signal);
      const end = new Promise((resolve) => ended.addEventListener("abort", resolve));
      void end.then(() => life.abort(ended.reason));
      try {
        const connection = await attempt(Constructor, server, life);
        const openedAt = Date.now();
        current = connection;
        life.signal.addEventListener("abort", () => (current = undefined));
        enter("open");
        for (const resolve of waiting) resolve(connection);
        await end;
        current = undefined;
        // Opening alone is no progress, or a server that closes at once would be asked without pause.
        if (connection.hasServed() || Date.now() - openedAt > 1000) failures = 1;
      } catch (error) {
        for (const resolve of waiting) resolve(Promise.reject(error));
        if (error instanceof RemoteError && !isPassing(error)) return enter("idle");
      } finally {
        release();
      }
      enter("reconnecting");
      pause = new AbortController();
      if (!closed.signal.aborted) await sleep(backOff(failures), pause.signal);
    }
  }

  /** An open connection, and the call's headers as they are then. */
  async function prepare(own: HttpOptions, request: Request): Promise<[Connection, string]> {
    closed.signal.throwIfAborted();
    client ??= own;
    if (client.url !== own.url) {
      throw new RemoteError("transport-failed", "a link serves one URL; make another", { status: 421 });
    }
    const connection = current ?? (await nextConnection(own, request));
    const { headers, signal } = request;
    return [connection, own.headers || headers ? toJson(await headersOf(own, signal, headers)) : "{}"];
  }

  function nextConnection(own: HttpOptions, { signal, isRetry }: Request): Promise<Connection> {
    return new Promise((resolve) => {
      signal.throwIfAborted();
      const abort = (): void => settle(Promise.reject(signal.reason));
      const settle = (outcome: Connection | Promise<never>): void => {
        waiting.delete(settle);
        signal.removeEventListener("abort", abort);
        resolve(outcome);
      };
      waiting.add(settle);
      signal.addEventListener("abort", abort);
      if (state === "idle" && Socket) void stayConnected(Socket, own);
      // Someone is waiting for a new call. Streams that resume leave the back-off alone.
      else if (!isRetry) pause?.abort();
    });
  }

  return {
    get state() {
      return state;
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    close() {
      enter("closed");
      closed.abort(new RemoteError("cancelled", "the link was closed", {}));
      for (const resolve of waiting) resolve(Promise.reject(closed.signal.reason));
      pause?.abort();
    },
    async call(own, request) {
      const [connection, headers] = await prepare(own, request);
      return connection.call(request, headers);
    },
    async *stream(own, request) {
      const [connection, headers] = await prepare(own, request);
      yield* connection.stream(request, headers);
    },
  };
}

/** Connects with the client's headers as they are now. */
async function attempt(Socket: SocketConstructor, client: HttpOptions, life: AbortController): Promise<Connection> {
  const headers = await headersOf(client, life.signal);
  life.signal.throwIfAborted();
  const path = urlOf(client, "socket");
  const url = new URL(path, (globalThis.location as Location | undefined)?.href).href.replace(/^http/, "ws");
  const connection = connect(Socket, url, toJson(headers), life);
  const timer = setTimeout(() => life.abort(new Error("the WebSocket did not open")), CONNECT_PATIENCE);
  try {
    await connection.opened;
    return connection;
  } catch (error) {
    if (error instanceof RemoteError) throw error;
    // A browser never says why an upgrade failed, but a plain request is refused in the same way.
    const signal = AbortSignal.timeout(CONNECT_PATIENCE);
    const response = await (client.fetch ?? fetch)(path, { headers, signal }).catch(() => undefined);
    if (response && [401, 403, 404].includes(response.status)) throw await refusal(response);
    void response?.body?.cancel().catch(() => {});
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function toJson(headers: Headers): string {
  const entries: [string, string][] = [];
  headers.forEach((value, name) => entries.push([name, value]));
  return JSON.stringify(Object.fromEntries(entries));
}
