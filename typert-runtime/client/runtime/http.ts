import type { Request } from "./call.js";
import { RemoteError, type WireError, badRequest, fromWire } from "./errors.js";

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
  const [response, rpcId] = await send(options, request);
  return unwrap(await response.json(), rpcId);
}

/** Posts a call, and gives the gateway's response with the id that it must echo. */
export async function send(options: HttpOptions, request: Request): Promise<[Response, string]> {
  const headers = await headersOf(options, request.signal, request.headers);
  headers.set("content-type", "application/json");
  const rpcId = String(++lastId);
  const init = { method: "POST", headers, body: envelope(request, rpcId), signal: request.signal };
  const response = await (options.fetch ?? fetch)(urlOf(options, request.endpoint), init);
  if (!response.ok) throw await refusal(response);
  return [response, rpcId];
}

export function urlOf(options: HttpOptions, path: string): string {
  return `${options.url.replace(/\/$/, "")}/api/${path}`;
}

/** The client's headers as they are now, with a call's own over them. */
export async function headersOf(options: HttpOptions, signal: AbortSignal, own: HeaderValues = {}): Promise<Headers> {
  const shared =
    typeof options.headers === "function" ? await unlessAborted(options.headers(), signal) : options.headers;
  try {
    const headers = new Headers(shared);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    return headers;
  } catch {
    // The cause quotes the value, which may be a token.
    throw badRequest("a header or a cursor holds a character that HTTP does not allow");
  }
}

/** The listener stays, so `signal` must be that of one call or one connection. */
function unlessAborted<Value>(value: Value | Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    Promise.resolve(value).then(resolve, reject);
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
  });
}

/** `more` is further members, each after a comma. */
export function envelope({ endpoint, args }: Request, rpcId: string, more = ""): string {
  return `{"type":"client-request","rpcId":"${rpcId}","method":"${endpoint}","payload":{"args":${args}}${more}}`;
}

/** A reply's value. It throws the reply's error. */
export function unwrap(json: unknown, rpcId: string): unknown {
  const reply = json as Reply;
  if (reply.rpcId !== rpcId || !reply.result) throw new Error("the reply is not for this call");
  if (reply.result.ok) return reply.result.value;
  throw fromWire(reply.result.error);
}

/** The error of a request that never became a call. */
export async function refusal(response: Response): Promise<RemoteError> {
  const { status } = response;
  const message = `HTTP ${status}: ${(await response.text()).slice(0, 200)}`;
  const code = CODES[status];
  return new RemoteError(code ?? "transport-failed", message, code ? {} : { status });
}
