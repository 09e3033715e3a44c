import type { Request } from "./call.js";
import { RemoteError, type WireError, fromWire } from "./errors.js";

type HeaderValues = Record<string, string>;

export interface HttpOptions {
  /** Where the router is, without `/api`. `""` is the page's own origin. */
  url: string;
  /** Sent with every call. A function is asked each time, so it can renew a token. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>) | undefined;
  /** Used in place of the global `fetch`. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

interface Reply {
  rpcId?: unknown;
  result?: { ok: true; value?: unknown } | { ok: false; error: WireError };
}

const CODES: Record<number, string> = {
  401: "unauthorized",
  403: "forbidden",
  404: "method-unavailable",
};

let lastId = 0;

/** Makes one call with one POST. */
export async function post(options: HttpOptions, request: Request): Promise<unknown> {
  const { endpoint, args, signal } = request;
  const shared = typeof options.headers === "function" ? await options.headers() : options.headers;
  const headers = new Headers(shared);
  for (const [name, value] of Object.entries(request.headers ?? {})) headers.set(name, value);
  headers.set("content-type", "application/json");

  const rpcId = String(++lastId);
  const body = `{"type":"client-request","rpcId":"${rpcId}","method":"${endpoint}","payload":{"args":${args}}}`;
  const url = `${options.url.replace(/\/$/, "")}/api/${endpoint}`;
  const response = await (options.fetch ?? fetch)(url, { method: "POST", headers, body, signal });

  const { status } = response;
  if (!response.ok) {
    const message = `HTTP ${status}: ${(await response.text()).slice(0, 200)}`;
    const code = CODES[status];
    throw new RemoteError(code ?? "transport-failed", message, code ? {} : { status });
  }
  const reply = (await response.json()) as Reply;
  if (reply.rpcId !== rpcId || !reply.result) throw new Error("the reply is not for this call");
  if (reply.result.ok) return reply.result.value;
  throw fromWire(reply.result.error);
}
