import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import { explain } from "../../../ui/calls.js";
import { untilAnswered } from "../../../ui/resend.js";

interface Answer<Value> {
  /** It stays while a newer one is fetched. */
  value: Value | undefined;
  problem: string | undefined;
  retry(): void;
}

/** The answer to a call that only reads, which is made again whenever `key` changes. */
export function useAnswer<Value>(
  call: (options: { signal: AbortSignal }) => Promise<Value>,
  key: unknown,
): Answer<Value> {
  const latest = useSignal<{ value?: Value; problem?: string }>({});
  const tries = useSignal(0);
  useEffect(() => {
    const life = new AbortController();
    untilAnswered(() => call({ signal: life.signal }), life.signal).then(
      (value) => life.signal.aborted || (latest.value = { value }),
      (error) => life.signal.aborted || (latest.value = { problem: explain(error) }),
    );
    return () => life.abort();
  }, [key, tries.value]);
  const { value, problem } = latest.value;
  return { value, problem, retry: () => tries.value++ };
}
