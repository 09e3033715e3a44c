import { Icon } from "../../ui/Icon.js";
import type { Store } from "./store.js";

export function Banners({ store }: { store: Store }) {
  const { scripted, problem } = store.defaults.value ?? {};
  if (problem) {
    return (
      <p class="banner warn" role="status">
        <Icon name="alert" />
        <span>
          <strong>The model cannot answer yet.</strong> {problem}
        </span>
      </p>
    );
  }
  if (!scripted) return null;
  return (
    <p class="banner" role="status">
      <Icon name="info" />
      <span>
        <strong>Scripted demo model.</strong> Its answers are fixed; the tools are real. Set{" "}
        <code>DEEPSEEK_API_KEY</code> for a real model.
      </span>
    </p>
  );
}
