// Progress and cancelling while a download's body is read, which is after its call has resolved.

import { follow, throwIfAborted } from "./abort.js";
import { asRemoteError } from "./call.js";
import type { FileOptions } from "./files.js";
import { type FetchResponse, host, report } from "./host.js";

/** The response, with a body that reports its progress and fails when the caller's signal fires. */
export function watched(response: FetchResponse, endpoint: string, { signal: own, onProgress }: FileOptions): FetchResponse {
  if (!response.body || !(own || onProgress)) return response;
  const reader = response.body.getReader();
  const [signal, release] = follow(own);
  const stop = (): void => {
    release();
    void reader.cancel().catch(() => {});
  };
  signal.addEventListener("abort", stop);
  // Behind a proxy that compresses, the length is not that of the file.
  const length = response.headers.get("content-encoding") ? null : response.headers.get("content-length");
  const total = length === null ? undefined : Number(length);
  let loaded = 0;

  const body = new host.ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await reader.read();
        // A reader that was cancelled says `done`, which must not pass for the file's end.
        throwIfAborted(signal);
        if (done || !value) return release(), controller.close();
        controller.enqueue(value);
        report(onProgress, { direction: "download", loaded: (loaded += value.length), total });
      } catch (cause) {
        stop();
        throw asRemoteError(cause, endpoint, signal);
      }
    },
    cancel: stop,
  });
  return new host.Response(body, response);
}
