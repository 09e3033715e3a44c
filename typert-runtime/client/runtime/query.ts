// Only a service that has a query imports this, so other bundles leave it out.

import { throwIfAborted } from "./abort.js";
import { type CallOptions, asRemoteError } from "./call.js";
import { type Carry, type Start, call } from "./client.js";
import { post } from "./http.js";
import { fitsUrl, readValue, sendGet } from "./plain.js";
import { type Retry, backOff, isPassing, sleep } from "./retry.js";

/** The last argument of a query. */
export interface QueryOptions extends CallOptions {
  /** When it is sent again after no reply came from the gateway. By default that is twice, within 0.3 s. */
  retry?: Retry | undefined;
}

const twice: Retry = (failures) => (failures <= 2 ? backOff(failures) : undefined);

/** Makes a method that changes nothing, and so goes by GET and may be sent again. */
export function query({ isVoid }: { isVoid?: boolean } = {}): Start {
  const get: Carry = async (options, request) =>
    fitsUrl(request) ? readValue(await sendGet(options, request), isVoid) : post(options, request);
  return (binding, values) => {
    const options = values[binding.args.length] as QueryOptions | undefined;
    return call(binding, values, retrying(binding.client.link?.call ?? get, options?.retry));
  };
}

export function retrying(carry: Carry, retry: Retry = twice): Carry {
  return async (options, request) => {
    const { endpoint, signal } = request;
    for (let failures = 1; ; failures++) {
      try {
        return await carry(options, request);
      } catch (cause) {
        const error = asRemoteError(cause, endpoint, signal);
        const delay = isPassing(error) ? retry(failures, error) : undefined;
        if (delay === undefined) throw error;
        await sleep(delay, signal);
        throwIfAborted(signal);
      }
    }
  };
}
