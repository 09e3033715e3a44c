import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/programs.js";

// Each changes what is inferred, so passing with them does not imply passing without.
const STRICTER = [
  "--exactOptionalPropertyTypes",
  "--noUncheckedIndexedAccess",
  "--noPropertyAccessFromIndexSignature",
  "--noUnusedLocals",
  "--verbatimModuleSyntax",
  "--erasableSyntaxOnly",
  "--isolatedModules",
];

function expectToCompile(module: string, resolution: string, rest: string[]): void {
  const options = ["--target", "es2022", "--types", "", "--module", module, "--moduleResolution", resolution];
  const tsc = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["--ignoreConfig", "--noEmit", "--strict", ...options, ...rest], {
    cwd: ROOT,
    encoding: "utf8",
  });
  expect({ status: tsc.status, errors: tsc.stdout }).toEqual({ status: 0, errors: "" });
}

test.each([
  ["esnext", "bundler"],
  ["nodenext", "nodenext"],
])("the client passes the strictest tsc as %s under %s, and refuses what is false", (module, resolution) => {
  expectToCompile(module, resolution, [...STRICTER, "tests/typert/typing.ts", "tests/typert/guide.ts", "tests/typert/stream-guide.ts", "tests/typert/product-guide.ts"]);
});

test("the client passes tsc with --strict alone", () => {
  expectToCompile("esnext", "bundler", ["tests/typert/generated/index.ts"]);
});

test("generated code holds no any, and nothing that a doc comment let out", () => {
  const folder = join(import.meta.dirname, "generated");
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
  expect(files).toContain("types.ts");
  for (const file of files) {
    const code = readFileSync(join(folder, file), "utf8").replaceAll(/\/\*[^]*?\*\/|\/\/.*/g, "");
    expect(code, file).not.toMatch(/\bany\b|injected|Proxy/);
  }
});
