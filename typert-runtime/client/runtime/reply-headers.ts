// Methods that set headers on their reply, which only HTTP can carry.

import type { Link, Start } from "./client.js";
import type { StreamOptions } from "./stream.js";

/** Gives a method a request of its own, whatever the client's link. */
export function overHttp(start: Start): Start {
  return (binding, values) => {
    const inner = binding.client.link;
    const link: Link | undefined = inner && {
      call: (options, request) => inner.call(options, { ...request, needsHttp: true }),
      stream: (options, request) => inner.stream(options, { ...request, needsHttp: true }),
      retriesQueries: inner.retriesQueries,
    };
    return start({ ...binding, client: { ...binding.client, link } }, values);
  };
}

/**
 * As `overHttp`, for a method that may set a cookie. A WebSocket has the cookies that it opened with,
 * and a page cannot see whether they changed, so the link is renewed after each reply.
 */
export function settingCookies(start: Start): Start {
  return (binding, values) => {
    const renew = (): void => binding.client.link?.renew?.();
    const options = values[binding.args.length] as StreamOptions | undefined;
    // A stream's headers come as it opens. A call ignores this option.
    const onState: StreamOptions["onState"] = (state) => {
      if (state === "open") renew();
      options?.onState?.(state);
    };
    const own = binding.args.map((_, at) => values[at]);
    const started = overHttp(start)(binding, [...own, { ...options, onState }]);
    return started instanceof Promise ? started.finally(renew) : started;
  };
}
