// Only a service that has a query imports this, so other bundles leave it out.

import type { CallOptions } from "./call.js";
import { type Start, call } from "./client.js";
import { post } from "./http.js";
import { fitsUrl, readValue, sendGet } from "./plain.js";
import type { Retry } from "./retry.js";
import { route } from "./route.js";

/** The last argument of a query. */
export interface QueryOptions extends CallOptions {
  /** When it is sent again after no reply came from the gateway. By default that is twice, within 0.3 s. */
  retry?: Retry | undefined;
}

/** Makes a method that changes nothing, and so goes by GET and may be sent again. */
export function query({ isVoid }: { isVoid?: boolean } = {}): Start {
  return (binding, values) => {
    const carry = route(binding, {
      overHttp: async (options, request) =>
        fitsUrl(request) ? readValue(await sendGet(options, request), isVoid) : post(options, request),
      isQuery: true,
      retry: (values[binding.args.length] as QueryOptions | undefined)?.retry,
    });
    return call(binding, values, carry);
  };
}
