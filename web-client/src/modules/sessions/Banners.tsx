import { useEffect } from "preact/hooks";

import { Icon } from "../../ui/Icon.js";
import { Problem } from "./Problem.js";
import type { Store } from "./store.js";

export function Banners({ store }: { store: Store }) {
  useEffect(() => {
    // The person may be back from `harness login`. A lost connection is reported elsewhere.
    const reload = () => store.loadDefaults().catch(() => {});
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  }, []);
  const { scripted, problem, model, models = [] } = store.defaults.value ?? {};
  if (problem) {
    const othersWork = models.some(({ provider }) => provider !== model?.provider);
    return (
      <p class="banner warn" role="status">
        <Icon name="alert" />
        <span>
          <strong>The {othersWork && "default "}model cannot answer yet.</strong> <Problem text={problem} />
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
