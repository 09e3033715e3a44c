import { structuredPatch } from "diff";
import { useMemo } from "preact/hooks";

import { useExcerpt } from "./excerpt.js";

// A diff takes time with the square of this; past it, all old lines are shown, then all new ones.
const MAX_EDITS = 1000;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "gap" };

/** The lines of a unified diff, each behind its sign; `@` stands between two hunks. */
export function diffLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS });
  if (!patch) return [...signed("-", before), ...signed("+", after)];
  const lines = patch.hunks.flatMap((hunk, index) => (index ? ["@", ...hunk.lines] : hunk.lines));
  return lines.filter((line) => !line.startsWith("\\"));
}

/** The lines of each file that a call changed. A file may come as several hunks. */
export function diffsByFile(diffs: { path: string; oldText?: string | undefined; newText: string }[]) {
  const files = new Map<string, string[]>();
  for (const { path, oldText, newText } of diffs) {
    const earlier = files.get(path);
    const lines = diffLines(oldText ?? "", newText);
    files.set(path, earlier ? [...earlier, "@", ...lines] : lines);
  }
  return [...files].map(([path, lines]) => ({ path, lines }));
}

function signed(sign: string, text: string): string[] {
  return text
    ? text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)
    : [];
}

export function Diff({ lines }: { lines: string[] }) {
  const text = useMemo(() => lines.join("\n"), [lines]);
  const { shown, more } = useExcerpt(text, { lines: 16, chars: 4000 });
  return (
    <div class="code diff">
      <pre>
        <code>
          {shown.split("\n").map((line) => {
            const kind = KINDS[line[0]!];
            const Line = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
            return <Line class={kind}>{kind === "gap" ? "⋯" : line.slice(1)}</Line>;
          })}
        </code>
      </pre>
      {more}
    </div>
  );
}
