import { useSignal } from "@preact/signals";

import type { Methods } from "../../generated/services/providers/ProviderService.api.js";
import { focusMessageBox } from "../../ui/focus.js";
import { Notice } from "../../ui/layout.js";
import { providerChanges } from "../../ui/models.js";
import { useProviders } from "./list.js";
import { ProviderForm } from "./ProviderForm.js";

/** Shown below the message box while no model can answer. */
export function FirstRun({ service }: { service: Methods }) {
  const { list, problem } = useProviders(service);
  const chosen = useSignal<string>();
  const finish = () => {
    providerChanges.value++;
    focusMessageBox();
  };
  return (
    <section class="provider-card first-run" aria-labelledby="first-run">
      <h3 id="first-run">First, choose a provider</h3>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {list.value && (
        <ProviderForm
          service={service}
          providers={list.value.providers}
          chosen={chosen}
          onSaved={(saved) => (list.value = saved)}
          onReady={finish}
        />
      )}
    </section>
  );
}
