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
  const text = await textOf(response);
  const reply = parse(text) as Partial<Reply> | undefined;
  if (reply?.rpcId === rpcId && (reply.result?.ok || reply.result?.error)) return unwrap(reply as Reply);
  throw foreign(response, text);
}

/** The error of a request that never became a call. */
export async function refusal(response: FetchResponse): Promise<RemoteError> {
  const { status } = response;
  const text = await textOf(response).catch(() => "");
  const type = contentType(response);
  // The router and the layers around it answer in plain text, or JSON. A page comes from elsewhere.
  if (type !== "text/html" && (status === 401 || status === 403)) {
    return new RemoteError(status === 401 ? "unauthorized" : "forbidden", summary(status, text), {});
  }
  if (status === 404 && (!type || type === "text/plain")) {
    return new RemoteError("method-unavailable", summary(status, text), {});
  }
  if (status >= 400 && type === "text/plain") return new RemoteError("transport-failed", summary(status, text), { status });
  return foreign(response, text);
}

/** The error for a response that is not the gateway's. */
export function foreign(response: FetchResponse, text = ""): RemoteError {
  const { status } = response;
  // A browser shows a redirect that was not followed as status 0.
  const isRedirect = response.redirected || status === 0 || (status >= 300 && status < 400);
  const what = `the reply is not the gateway's, but ${isRedirect ? "a redirect" : contentType(response) || "empty"}`;
  return new RemoteError("transport-failed", summary(status, text ? `${what}: ${text}` : what), { status });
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
  if (!["text/html", "text/event-stream"].includes(contentType(response))) return response.text();
  discard(response);
  return "";
}

function summary(status: number, text: string): string {
  return `HTTP ${status}: ${text.slice(0, 250)}`;
}
