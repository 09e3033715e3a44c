import { RETRY_MS, isCutOff } from "./calls.js";

/** Makes a call that is safe to repeat, again after each lost connection, until it is answered or `signal` fires. */
export async function untilAnswered<Result>(call: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  for (let delay = RETRY_MS.first; ; delay = Math.min(2 * delay, RETRY_MS.most)) {
    try {
      return await call();
    } catch (error) {
      if (signal?.aborted || !isCutOff(error)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}
