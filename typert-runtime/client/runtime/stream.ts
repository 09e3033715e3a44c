import { follow, throwIfAborted } from "./abort.js";
import { type CallOptions, type Carried, type Request, type Stream, asRemoteError } from "./call.js";
import { type Binding, type ClientOptions, prepare } from "./client.js";
import type { RemoteError } from "./errors.js";
import { host, report } from "./host.js";
import { type Retry, backOff, isPassing, patience, sleep, statusOf } from "./retry.js";
import { events } from "./sse.js";

/** The last argument of every method that streams. */
export interface StreamOptions extends CallOptions {
  /** Starts after the item with this cursor, which an earlier stream's `cursor` gave. */
  cursor?: string | undefined;
  /** Told when the stream opens, and when it has lost its connection and will try again. */
  onState?: ((state: "open" | "reconnecting") => void) | undefined;
  /**
   * When a resumable stream tries again. By default it backs off up to 3 s, and gives up only if
   * something else keeps answering in the gateway's place.
   */
  retry?: Retry | undefined;
}

/**
 * A reopening may have been given a pooled connection that is as dead as the last one. Each try that
 * runs out of time adds as much again, since the method may just be slow to open.
 */
const REOPEN_PATIENCE = 10_000;

/** Makes a method whose stream fails when it is cut. */
export function stream(binding: Binding, values: unknown[]): Stream<unknown> {
  return start(binding, values, false);
}

/** Makes a method whose stream goes on from its last cursor when it is cut. */
export function resumable(binding: Binding, values: unknown[]): Stream<unknown> {
  return start(binding, values, true);
}

function start(binding: Binding, values: unknown[], mayResume: boolean): Stream<unknown> {
  const { client, endpoint } = binding;
  const options = (values[binding.args.length] ?? {}) as StreamOptions;
  const { headers, onState } = options;
  const left = new host.AbortController();
  let { cursor } = options;
  let encoded: () => string;
  try {
    const args = prepare(binding, values);
    encoded = () => args;
  } catch (error) {
    encoded = () => {
      throw error;
    };
  }

  async function* read(): AsyncGenerator<unknown, void> {
    const args = encoded();
    const [signal, release] = follow(binding.unmounted, options.signal, left.signal);
    let wasOpen = false;
    let failures = 0;
    let timeouts = 0;
    let foreignReplies = 0;
    const retry: Retry = options.retry ?? ((count) => (foreignReplies < patience(wasOpen) ? backOff(count) : undefined));
    try {
      for (;;) {
        const attempt = new host.AbortController();
        const [either, unhook] = follow(signal, attempt.signal);
        const giveUp = (): void => {
          timeouts++;
          attempt.abort();
        };
        const timer = failures ? host.setTimeout(giveUp, REOPEN_PATIENCE * (timeouts + 1)) : undefined;
        let openedAt = Infinity;
        let error: RemoteError;
        try {
          throwIfAborted(signal);
          const request = { endpoint, args, headers, signal: either, cursor, isRetry: failures > 0 };
          for await (const part of carry(client, request)) {
            if ("resumable" in part) {
              host.clearTimeout(timer);
              [wasOpen, openedAt, timeouts, mayResume] = [true, Date.now(), 0, part.resumable];
              cursor = part.cursor ?? cursor;
              report(onState, "open");
              continue;
            }
            failures = 0;
            for (const item of part) {
              throwIfAborted(signal);
              cursor = item[1];
              yield item[0];
            }
          }
          return;
        } catch (cause) {
          error = asRemoteError(cause, endpoint, signal);
        } finally {
          host.clearTimeout(timer);
          attempt.abort();
          unhook();
        }
        // Opening alone is no progress, or a server that cuts at once would be asked without pause.
        if (Date.now() - openedAt > 1000) failures = 0;
        foreignReplies = statusOf(error) === undefined ? 0 : foreignReplies + 1;
        const mayRetry = mayResume && !signal.aborted && isPassing(error, wasOpen);
        const delay = mayRetry ? retry(++failures, error) : undefined;
        if (delay === undefined) throw error;
        report(onState, "reconnecting");
        await sleep(delay, signal);
      }
    } catch (error) {
      if (!left.signal.aborted) throw error;
    } finally {
      release();
    }
  }

  const items = read();
  const iterator: AsyncIterableIterator<unknown> & Stream<unknown> = {
    next: () => items.next(),
    // A generator's own `return` would wait behind a `next` that may never settle.
    return: () => (left.abort(), items.return()),
    [Symbol.asyncIterator]: () => iterator,
    get cursor() {
      return cursor;
    },
  };
  return iterator;
}

function carry(client: ClientOptions, request: Request): Carried {
  return client.link ? client.link.stream(client, { ...request, streamOverHttp: events }) : events(client, request);
}
