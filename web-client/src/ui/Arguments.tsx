import { useMemo } from "preact/hooks";

import { Code } from "./Code.js";
import type { Size } from "./excerpt.js";
import { revealed } from "./format.js";

/** A call's arguments by name, unless what the model wrote is no JSON object. */
export function parseArguments(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return value && typeof value === "object" && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** Every argument of a tool call but those in `except`, exactly as the tool gets it. */
export function Arguments({ json, size, except = [] }: { json: string; size: Size; except?: string[] }) {
  const named = useMemo(() => {
    const entries = Object.entries(parseArguments(json) ?? { arguments: json });
    return entries.map(([name, value]) => [name, revealed(typeof value === "string" ? value : JSON.stringify(value, null, 2))] as const);
  }, [json]);
  const shown = named.filter(([name]) => !except.includes(name));
  if (shown.length === 0) return null;
  return (
    <dl class="arguments">
      {shown.map(([name, text]) => (
        <div>
          <dt>{revealed(name)}</dt>
          <dd>
            <Code text={text} language={name === "command" ? "bash" : undefined} size={size} wrap />
          </dd>
        </div>
      ))}
    </dl>
  );
}
