import { type GatewayError, RemoteError } from "./errors.js";

/** The last argument of every method. */
export interface CallOptions {
  /** Aborting rejects the call with `cancelled`, and fires the method's `Signal`. */
  signal?: AbortSignal | undefined;
  /** Sent over the client's own headers. */
  headers?: Record<string, string> | undefined;
}

declare const declared: unique symbol;

/** A promise of a method's value. It rejects with a `RemoteError`; `safe` gives that its type. */
export interface Call<Value, Declared = never> extends Promise<Value> {
  readonly [declared]?: Declared;
}

export type SafeResult<Value, Declared> =
  | { ok: true; value: Value }
  | { ok: false; error: Declared | GatewayError };

/** Waits for a call, and returns its failure as a value that `error.code` narrows. */
export async function safe<Value, Declared = never>(
  call: Call<Value, Declared>,
): Promise<SafeResult<Value, Declared>> {
  try {
    return { ok: true, value: await call };
  } catch (error) {
    if (error instanceof RemoteError) return { ok: false, error: error as Declared };
    throw error;
  }
}

/** One call, as a carrier gets it. */
export interface Request {
  endpoint: string;
  /** The named arguments, as JSON. */
  args: string;
  headers: Record<string, string> | undefined;
  signal: AbortSignal;
}

/** The arguments as JSON. `JSON.stringify` alone would send NaN as `null`, which means `None`. */
export function encode(args: object): string {
  try {
    return JSON.stringify(args, (key, value: unknown) => {
      if (typeof value === "number" && !Number.isFinite(value)) {
        throw new TypeError(`expected a finite number at \`${key}\``);
      }
      return value;
    });
  } catch (cause) {
    const { message } = cause as Error;
    const details = { issues: [{ path: "", message }], truncated: false };
    throw new RemoteError("input-invalid", message, details, { cause });
  }
}

/** A signal that fires with any of `sources`, and what unhooks it from them. */
export function follow(...sources: (AbortSignal | undefined)[]): [AbortSignal, () => void] {
  // `AbortSignal.any` would leave each call's signal hanging on the mount's.
  const controller = new AbortController();
  const abort = (): void => controller.abort(sources.find((source) => source?.aborted)?.reason);
  for (const source of sources) {
    if (source?.aborted) abort();
    source?.addEventListener("abort", abort);
  }
  const release = (): void => {
    for (const source of sources) source?.removeEventListener("abort", abort);
  };
  return [controller.signal, release];
}
