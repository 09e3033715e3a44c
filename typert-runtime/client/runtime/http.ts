import { throwIfAborted } from "./abort.js";
import type { Request } from "./call.js";
import { badRequest } from "./errors.js";
import { type FetchInit, type FetchResponse, type HeaderList, type HostFetchInit, type Signal, host } from "./host.js";
import { discard, readReply } from "./reply.js";

type HeaderValues = Record<string, string>;

export interface HttpOptions {
  /** Where the router is, without `/api`. `""` is the page's own origin. */
  url: string;
  /** Sent with every call. A function is asked each time, so it can renew a token. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>) | undefined;
  /** Used in place of the global `fetch`. */
  fetch?: ((url: string, init: HostFetchInit) => Promise<FetchResponse>) | undefined;
}

let lastId = 0;

/** Makes one call with one POST. */
export async function post(options: HttpOptions, request: Request): Promise<unknown> {
  return readReply(...(await send(options, request)));
}

/** Posts a call, and gives the response with the id that it must echo. */
export async function send(options: HttpOptions, request: Request): Promise<[FetchResponse, string]> {
  const headers = await headersOf(options, request.signal, request.headers);
  headers.set("content-type", "application/json");
  const rpcId = String(++lastId);
  const init = { method: "POST", headers, body: envelope(request, rpcId), signal: request.signal };
  return [await exchange(options, request.endpoint, init), rpcId];
}

/**
 * Looks at a redirect before it follows one. A login page on another origin cannot be read, and
 * would pass for a lost connection. The gateway never redirects, so the call may be sent again.
 */
export async function exchange(options: HttpOptions, path: string, init: FetchInit): Promise<FetchResponse> {
  const ask = (redirect: "manual" | "follow"): Promise<FetchResponse> =>
    (options.fetch ?? host.fetch)(urlOf(options, path), { ...init, redirect } as unknown as HostFetchInit);
  const response = await ask("manual");
  // These keep the method and the body. A browser hides a redirect's status behind 0.
  if (![307, 308, 0].includes(response.status)) return response;
  discard(response);
  return response.status ? ask("follow") : ask("follow").catch(() => response);
}

export function urlOf(options: HttpOptions, path: string): string {
  return `${options.url.replace(/\/$/, "")}/api/${path}`;
}

/** The client's headers as they are now, with a call's own over them. */
export async function headersOf(options: HttpOptions, signal: Signal, own: HeaderValues = {}): Promise<HeaderList> {
  const shared = await new Promise<HeaderValues | undefined>((resolve, reject) => {
    throwIfAborted(signal);
    // The listener stays, so `signal` must be that of one call or one connection.
    signal.addEventListener("abort", () => reject(signal.reason));
    Promise.resolve(typeof options.headers === "function" ? options.headers() : options.headers).then(resolve, reject);
  });
  try {
    const headers = new host.Headers(shared);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    return headers;
  } catch {
    // The cause quotes the value, which may be a token.
    throw badRequest("a header or a cursor has an invalid character");
  }
}

/** `more` is further members, each after a comma. */
export function envelope({ endpoint, args }: Request, rpcId: string, more = ""): string {
  return `{"type":"client-request","rpcId":"${rpcId}","method":"${endpoint}","payload":{"args":${args}}${more}}`;
}
