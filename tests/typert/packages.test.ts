// The client in projects of other kinds than ours. `tests/toolchains` has those with tools of their own.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, binary, serve } from "../support/programs.js";
import { project } from "../support/project.js";

const TSC = join(ROOT, "node_modules/.bin/tsc");

const STRICTEST = {
  strict: true,
  erasableSyntaxOnly: true,
  exactOptionalPropertyTypes: true,
  noFallthroughCasesInSwitch: true,
  noImplicitOverride: true,
  noImplicitReturns: true,
  noPropertyAccessFromIndexSignature: true,
  noUncheckedIndexedAccess: true,
  noUnusedLocals: true,
  noUnusedParameters: true,
  verbatimModuleSyntax: true,
  allowUnreachableCode: false,
  skipLibCheck: false,
  target: "es2020",
  types: [],
};

/** It compiles only where the client has its types: each expected error would be missing under `any`. */
const use = (client: string) => `
  import { createClient } from "${client}";
  export const remote = createClient({ url: "" });
  export const quotient: Promise<number> = remote.calls.divide(7, 2);
  // @ts-expect-error
  remote.calls.divide("7", 2);
  // @ts-expect-error
  remote.$scope("room", "red").counter.add("1");
`;

const HOST = "remote.calls.ping({ signal: new AbortController().signal }); createClient({ url: '', fetch });";

test.each([
  ["no host's types", { lib: ["es2020"] }, ""],
  ["the DOM's", { lib: ["es2020", "dom"] }, HOST],
  ["a worker's", { lib: ["es2020", "webworker"] }, HOST],
  ["Node's", { lib: ["es2020"], types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")], skipLibCheck: true }, HOST],
])("it passes the strictest flags with ES2020 and %s", (_, options, more) => {
  const compilerOptions = { ...STRICTEST, module: "preserve", noEmit: true, ...options };
  const app = project({ "tsconfig.json": { compilerOptions }, "app.ts": use("./api/index") + more });
  app.generate("api");
  expect(app.run(TSC)).toBe("");
});

test.each([
  ["js", {}],
  ["ts", { rewriteRelativeImportExtensions: true }],
])("compiled into a package with imports in .%s, it keeps its types and runs in Node", async (_, options) => {
  const common = { ...STRICTEST, module: "nodenext" };
  const app = project({
    "package.json": { type: "module" },
    "client/tsconfig.json": {
      compilerOptions: { ...common, composite: true, isolatedDeclarations: true, rootDir: ".", outDir: "../node_modules/api", ...options },
    },
    "node_modules/api/package.json": { type: "module", exports: "./index.js" },
    "tsconfig.json": { compilerOptions: { ...common, noEmit: true }, files: ["app.ts"] },
    "app.ts": use("api"),
    "run.js": `import { createClient } from "api"; console.log(await createClient({ url: process.argv[2] }).calls.ping());`,
  });
  app.generate("client");
  app.run(TSC, "--project", "client");
  expect(app.run(TSC)).toBe("");

  const server = await serve(binary("typert-fixture"), ["serve"]);
  onTestFinished(() => server.stop());
  expect(app.run(process.execPath, "run.js", server.url)).toBe("pong\n");
});

test("it keeps its types through a project reference", () => {
  const common = { ...STRICTEST, module: "nodenext", composite: true, outDir: "dist" };
  const app = project({
    "package.json": { type: "module" },
    "client/tsconfig.json": { compilerOptions: common },
    "app/tsconfig.json": { compilerOptions: common, references: [{ path: "../client" }] },
    "app/app.ts": use("../client/src/index.js"),
  });
  app.generate("client/src");
  expect(app.run(TSC, "--build", "app")).toBe("");
});

test("--imports overrules the config", () => {
  const app = project({ "tsconfig.json": { compilerOptions: { module: "nodenext" } } });
  app.generate("api", "--imports", "bare");
  expect(readFileSync(join(app.folder, "api/index.ts"), "utf8")).toContain('from "./core";');
});
