import { expect, test } from "vitest";

import { diffLines } from "../../web-client/src/ui/Diff.js";

test.for([
  [1000, [" kept"]],
  [1001, ["-kept", "+kept"]],
] as const)("with %i changed lines, a line that stays is shown as %j", ([changed, shown]) => {
  const lines = diffLines("kept\n", "kept\n" + "new\n".repeat(changed));
  expect(lines).toEqual([...shown, ...Array(changed).fill("+new")]);
});
