// Reads the gateway's reply, and tells it from what a proxy or another server sent in its place.

import { RemoteError, type WireError, fromWire } from "./errors.js";
import type { FetchResponse } from "./host.js";

export interface Reply {
  rpcId: string;
  result: { ok: true; value?: unknown } | { ok: false; error: WireError };
}

/** A reply's value. It throws the reply's error. */
export function unwrap({ result }: Reply): unknown {
  if (result.ok) return result.value;
  throw fromWire(result.error);
}

/** The value of a response that must be the reply to the call `rpcId`. */
export async function readReply(response: FetchResponse, rpcId: string): Promise<unknown> {
  if (!response.ok) throw await refusal(response);
  const text = await textOf(response);
  const reply = parse(text) as Partial<Reply> | undefined;
  if (reply?.rpcId === rpcId && (reply.result?.ok || reply.result?.error)) return unwrap(reply as Reply);
  throw unexpected(response, text);
}

/** The error of a request that never became a call. */
export async function refusal(response: FetchResponse): Promise<RemoteError> {
  return unexpected(response, await textOf(response).catch(() => ""));
}

/** The error for a response that is no reply to a call. */
export function unexpected(response: FetchResponse, text: string): RemoteError {
  const { status } = response;
  const type = contentType(response);
  // A redirect that was not followed has a status from 300, or in a browser 0.
  const what = response.redirected || (!response.ok && status < 400) ? "a redirect" : text.slice(0, 250) || type;
  const message = `HTTP ${status}: ${what}`;
  // The router and the layers around it answer in plain text, or JSON. A page comes from elsewhere.
  if (status === 401 && type !== "text/html") return new RemoteError("unauthorized", message, {});
  if (status === 403 && type !== "text/html") return new RemoteError("forbidden", message, {});
  if (status === 404 && (!type || type === "text/plain")) return new RemoteError("method-unavailable", message, {});
  return new RemoteError("transport-failed", `expected a result, got ${message}`, { status });
}

export function contentType(response: FetchResponse): string {
  return (response.headers.get("content-type") ?? "").replace(/\s*;.*/, "").toLowerCase();
}

/** `undefined` for what is not JSON. */
export function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Frees the connection of a response that will not be read. */
export function discard(response: FetchResponse): void {
  void response.body?.getReader().cancel().catch(() => {});
}

/** A page says nothing of use, and events may never end. */
async function textOf(response: FetchResponse): Promise<string> {
  const type = contentType(response);
  if (type !== "text/html" && type !== "text/event-stream") return response.text();
  discard(response);
  return "";
}
