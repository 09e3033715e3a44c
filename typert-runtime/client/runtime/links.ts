// Links that wrap other links, and plain HTTP as a link for them to wrap.

import { type Carried, type Request, asRemoteError } from "./call.js";
import type { Carry, Link } from "./client.js";
import type { RemoteError } from "./errors.js";
import { type Signal, host, report } from "./host.js";
import { post } from "./http.js";
import { type Retry, isPassing, retrying, twice } from "./retry.js";

/** Sends a call as a client with no link would. */
export const sendAlone: Carry = (options, request) => (request.overHttp ?? post)(options, request);

export const streamAlone: Link["stream"] = (options, request) => request.streamOverHttp(options, request);

/** A request for each call and each stream, which is what a client with no link does. */
export function http(): Link {
  return { call: sendAlone, stream: streamAlone };
}

/** A call on its way through the links. */
export interface LinkCall {
  /** `namespace/method`. */
  readonly endpoint: string;
  /** The named arguments, as JSON. */
  readonly args: string;
  /** The call's own, which are sent over the client's. */
  readonly headers: Record<string, string> | undefined;
  readonly signal: Signal;
  /** Whether the method changes nothing, and so may be sent again. */
  readonly isQuery?: boolean;
  /** Whether it opens a stream. `next` then resolves, with no value, once that has opened. */
  readonly isStream?: boolean;
}

/** Runs around a call. `next` sends it on, may be used more than once, and rejects with a `RemoteError`. */
export type Around = (call: LinkCall, next: (call: LinkCall) => Promise<unknown>) => Promise<unknown>;

/** A link that passes each call, and each opening of a stream, through `around` and then to `link`. */
export function wrapLink(link: Link, around: Around): Link {
  const run = <Sent extends Request>(request: Sent, send: (request: Sent) => Promise<unknown>): Promise<unknown> =>
    around(request, (changed) =>
      send({ ...request, ...changed }).catch((cause: unknown) => {
        throw asRemoteError(cause, request.endpoint, changed.signal);
      }),
    );
  return {
    call: async (options, request) => run(request, (sent) => link.call(options, sent)),
    async *stream(options, request) {
      let opened: Carried | undefined;
      await run({ ...request, isStream: true }, async (sent) => void (opened = await open(link.stream(options, sent))));
      if (!opened) throw new TypeError("a link did not call `next` for a stream");
      yield* opened;
    },
    renew: () => link.renew?.(),
    retriesQueries: link.retriesQueries,
  };
}

/** Waits for a stream's opening, and gives the whole stream. The request's signal ends one that is not read. */
async function open(stream: Carried): Promise<Carried> {
  const parts = stream[Symbol.asyncIterator]();
  const first = await parts.next();
  return (async function* () {
    if (first.done) return;
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => parts };
  })();
}

/** How one call, or the opening of one stream, went. It has no arguments or result, which may hold secrets. */
export interface LogEntry {
  endpoint: string;
  milliseconds: number;
  error: RemoteError | undefined;
}

function print({ endpoint, milliseconds, error }: LogEntry): void {
  host.console.log(`${endpoint}: ${error?.code ?? "ok"} in ${milliseconds} ms`);
}

/** Tells `log` of each call once it has ended. By default that prints a line on the console. */
export function withLogging(link: Link, log: (entry: LogEntry) => void = print): Link {
  return wrapLink(link, async (call, next) => {
    const started = Date.now();
    let error: RemoteError | undefined;
    try {
      return await next(call);
    } catch (cause) {
      throw (error = cause as RemoteError);
    } finally {
      report(log, { endpoint: call.endpoint, milliseconds: Date.now() - started, error });
    }
  });
}

/**
 * Sends a query again when no reply came from the gateway, or the server was full or stopping. It takes
 * the place of the client's own two retries. Other methods may have taken effect, and are never repeated.
 */
export function withRetries(link: Link, retry: Retry = twice): Link {
  const retried = wrapLink(link, (request: Request, next) => {
    if (!request.isQuery) return next(request);
    return retrying(request, () => next(request), request.retry ?? retry, (error) => isPassing(error, true));
  });
  return { ...retried, retriesQueries: true };
}
