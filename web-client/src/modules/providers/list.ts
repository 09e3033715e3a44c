import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import type { Methods } from "../../generated/services/providers/ProviderService.api.js";
import type { ProviderList } from "../../generated/types.js";
import { explain } from "../../ui/calls.js";

const TITLES = new Map([
  ["deepseek-official", "DeepSeek"],
  ["openai", "OpenAI"],
  ["azure", "Azure OpenAI"],
  ["anthropic", "Anthropic"],
  ["gemini", "Gemini"],
  ["openrouter", "OpenRouter"],
  ["ollama", "Ollama"],
  ["vllm", "vLLM"],
  ["lmstudio", "LM Studio"],
  ["llamacpp", "llama.cpp"],
]);

export function titleOf(provider: string): string {
  return TITLES.get(provider) ?? provider;
}

/** The host's providers, read again when the person is back from a terminal or another tab. */
export function useProviders(service: Methods) {
  const list = useSignal<ProviderList>();
  const failure = useSignal<string>();
  useEffect(() => {
    const load = () =>
      service.list().then(
        (loaded) => ([list.value, failure.value] = [loaded, undefined]),
        (error) => (failure.value = list.value ? undefined : explain(error)),
      );
    void load();
    addEventListener("focus", load);
    return () => removeEventListener("focus", load);
  }, []);
  return { list, problem: failure.value ?? list.value?.problem };
}
