import { useMemo } from "preact/hooks";

import { Code } from "./Code.js";
import type { Size } from "./excerpt.js";
import { oneLine, revealed } from "./format.js";

const MAX_NAMES = 50;
/** Indenting costs time with the square of the depth. */
const MAX_INDENTED = 4000;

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
  const named = useMemo(() => textsOf(json).map(([name, text]) => [name, revealed(text)] as const), [json]);
  const shown = named.filter(([name]) => !except.includes(name));
  if (shown.length === 0) return null;
  return (
    <dl class="arguments">
      {shown.map(([name, text]) => (
        <div>
          <dt>{revealed(oneLine(name))}</dt>
          <dd>
            <Code text={text} language={name === "command" ? "bash" : undefined} size={size} wrap />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** What cannot be laid out by name is shown as the model wrote it. */
function textsOf(json: string): [name: string, text: string][] {
  const entries = Object.entries(parseArguments(json) ?? { arguments: json });
  const nested = entries.some(([, value]) => value && typeof value === "object");
  if (entries.length > MAX_NAMES || (nested && json.length > MAX_INDENTED)) return [["arguments", json]];
  return entries.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value, null, 2)]);
}
