import type { ModelChoice, PermissionMode } from "../../generated/types.js";
import { Icon } from "../../ui/Icon.js";

const MODES: Record<PermissionMode, string> = {
  "read-only": "Read only",
  "workspace-write": "Write in folder",
  "danger-full-access": "Full access",
};

export interface Choice {
  mode?: PermissionMode;
  model?: ModelChoice;
}

interface SettingsProps {
  mode: PermissionMode;
  model: ModelChoice | null | undefined;
  models: ModelChoice[];
  choose(choice: Choice): void;
}

/** Shows what is in force, not what was picked: a refused change leaves no trace. */
export function Settings({ mode, model, models, choose }: SettingsProps) {
  const inForce = (other: ModelChoice) => other.model === model?.model && other.provider === model.provider;
  const offered = model && !models.some(inForce) ? [model, ...models] : models;
  const severalProviders = new Set(offered.map(({ provider }) => provider)).size > 1;
  return (
    <>
      <label
        class={mode === "danger-full-access" ? "setting danger" : "setting"}
        title="Where the agent may write without asking"
      >
        <Icon name="shield" />
        <select
          aria-label="Permission mode"
          value={mode}
          onChange={({ currentTarget }) => choose({ mode: currentTarget.value as PermissionMode })}
        >
          {Object.entries(MODES).map(([value, name]) => (
            <option value={value}>{name}</option>
          ))}
        </select>
      </label>
      {offered.length > 0 && (
        <label class="setting" title="Model">
          <Icon name="model" />
          <select
            aria-label="Model"
            value={offered.findIndex(inForce)}
            onChange={({ currentTarget }) => choose({ model: offered[currentTarget.selectedIndex]! })}
          >
            {offered.map(({ provider, model }, index) => (
              <option value={index}>{severalProviders ? `${model} (${provider})` : model}</option>
            ))}
          </select>
        </label>
      )}
    </>
  );
}
