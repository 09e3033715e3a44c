// The way of a call that is more than a plain POST: a query, or one with a file.

import type { Request } from "./call.js";
import type { Binding, Carry } from "./client.js";
import { isPassing, retrying, twice } from "./retry.js";

type Route = Pick<Request, "isQuery" | "needsHttp" | "retry"> & { overHttp: Carry };

/** Sends a call through the client's link, which learns what kind it is. A query is sent again if no reply came. */
export function route({ client: { link } }: Binding, kind: Route): Carry {
  return (options, request) => {
    const send = (): Promise<unknown> => (link?.call ?? kind.overHttp)(options, { ...request, ...kind });
    return kind.isQuery && !link?.retriesQueries ? retrying(request, send, kind.retry ?? twice, isPassing) : send();
  };
}
