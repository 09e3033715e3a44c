import type { Carry } from "./client.js";
import type { Issue } from "./codes.js";
import { type GatewayError, RemoteError, badRequest } from "./errors.js";
import type { HostSignal, Signal } from "./host.js";
import type { HttpOptions } from "./http.js";
import type { Retry } from "./retry.js";

/** The last argument of every method. */
export interface CallOptions {
  /** Aborting rejects the call with `cancelled`, and fires the method's `Signal`. */
  signal?: HostSignal | undefined;
  /** Sent over the client's own headers. */
  headers?: Record<string, string> | undefined;
}

declare const declared: unique symbol;

/** A promise of a method's value. It rejects with a `RemoteError`; `safe` gives that its type. */
export interface Call<Value, Declared = never> extends Promise<Value> {
  readonly [declared]?: Declared;
}

/**
 * A method's items. The stream opens when the loop starts, can be read once, and stops its producer
 * when the loop is left. It throws a `RemoteError`; `safe` gives that its type.
 */
export interface Stream<Value, Declared = never> extends AsyncIterable<Value> {
  /** Where the loop is in a resumable stream. Pass it as `cursor` to go on from there. */
  readonly cursor: string | undefined;
  readonly [declared]?: Declared;
}

/** All that a method may fail with, as in `ErrorOf<typeof remote.cards.add>`. */
export type ErrorOf<Method> = Method extends (...args: never) => { readonly [declared]?: infer Declared }
  ? Exclude<Declared, undefined> | GatewayError
  : never;

export type SafeResult<Value, Declared> =
  | { ok: true; value: Value }
  | { ok: false; error: Declared | GatewayError };

/** Waits for a call, and returns its failure as a value that `error.code` narrows. */
export function safe<Value, Declared = never>(call: Call<Value, Declared>): Promise<SafeResult<Value, Declared>>;
/** Reads a stream, and gives its failure as a last value that `error.code` narrows. */
export function safe<Value, Declared = never>(
  stream: Stream<Value, Declared>,
): AsyncIterable<SafeResult<Value, Declared>>;
export function safe(source: Call<unknown, unknown> | Stream<unknown, unknown>): unknown {
  return Symbol.asyncIterator in source ? safeItems(source) : source.then(succeeded, failed);
}

/** Not a generator, whose `return` would wait behind a `next` that may never settle. */
function safeItems(stream: AsyncIterable<unknown>): AsyncIterable<SafeResult<unknown, unknown>> {
  const items = stream[Symbol.asyncIterator]();
  const results: AsyncIterableIterator<SafeResult<unknown, unknown>> = {
    next: () =>
      items.next().then(
        (next) => (next.done ? next : { done: false, value: succeeded(next.value) }),
        (error) => ({ done: false, value: failed(error) }),
      ),
    return: async () => (await items.return?.(), { done: true, value: undefined }),
    [Symbol.asyncIterator]: () => results,
  };
  return results;
}

function succeeded(value: unknown): SafeResult<unknown, unknown> {
  return { ok: true, value };
}

function failed(error: unknown): SafeResult<unknown, unknown> {
  if (error instanceof RemoteError) return { ok: false, error };
  throw error;
}

/** One call, as a carrier gets it. */
export interface Request {
  endpoint: string;
  /** The named arguments, as JSON. */
  args: string;
  headers: Record<string, string> | undefined;
  signal: Signal;
  /** Where a stream goes on. */
  cursor?: string | undefined;
  /** Whether a stream is trying again by itself. */
  isRetry?: boolean;
  isStream?: boolean;
  isQuery?: boolean;
  /** A query's own rule for trying again. */
  retry?: Retry | undefined;
  /** Sends it in a request of its own, where that is not the usual POST. */
  overHttp?: Carry;
  /** Whether it has a file or reply headers, which a batch or a socket cannot carry. */
  needsHttp?: boolean;
}

/** One opening of a stream. */
export interface StreamRequest extends Request {
  /** Opens it in a request of its own. It comes with the request, so a bundle with no stream lacks that code. */
  streamOverHttp: (options: HttpOptions, request: Request) => Carried;
}

/** The generated client and the server disagree on whether a method streams. */
export function mismatch({ endpoint }: Request, what: string): RemoteError {
  return badRequest(`${endpoint} ${what}; generate the client again`);
}

export type Item = [value: unknown, cursor: string | undefined];

/** One connection's worth of a stream, as a carrier gives it: the opening, then batches of items. */
export type Carried = AsyncIterable<{ resumable: boolean; cursor: string | undefined } | Item[]>;

/** Whatever a carrier threw, as the error that the caller gets. */
export function asRemoteError(cause: unknown, endpoint: string, signal: Signal): RemoteError {
  if (signal.aborted) return new RemoteError("cancelled", `${endpoint} was cancelled`, {}, { cause });
  if (cause instanceof RemoteError) return cause;
  return new RemoteError("transport-failed", `${endpoint} failed: ${String(cause)}`, {}, { cause });
}

/** The arguments as JSON. `JSON.stringify` alone would send NaN as `null`, which means `None`. */
export function encode(args: object): string {
  try {
    return JSON.stringify(args, (key, value: unknown) => {
      if (typeof value === "number" && !Number.isFinite(value)) {
        throw new Error(`expected a finite number at \`${key}\``);
      }
      return value;
    });
  } catch (cause) {
    const { message } = cause as Error;
    const issue: Issue = { path: "", kind: "malformed", message };
    throw new RemoteError("input-invalid", message, { issues: [issue], truncated: false }, { cause });
  }
}
