// Bundles the app: `node build.mjs OUT_DIR`.
//
//   index.html, shell.js, app.css   the page
//   plugins/<id>/client.js          the front module in src/modules/<id>
//   assets/*                        shared code and fonts, each named by its content
//   licenses.txt                    the notices of the packages that are in the bundle

import { cpSync, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { build } from "esbuild";

if (!process.argv[2]) throw new Error("usage: node build.mjs OUT_DIR");
const outdir = resolve(process.argv[2]);
process.chdir(import.meta.dirname);

const modules = readdirSync("src/modules").filter((id) => existsSync(`src/modules/${id}/index.tsx`));
const sheets = ["src/styles/app.css", ...modules.map((id) => `src/modules/${id}/style.css`)].filter(existsSync);
const options = {
  absWorkingDir: process.cwd(),
  bundle: true,
  minify: true,
  metafile: true,
  publicPath: "/",
  logLevel: "warning",
  legalComments: "none",
  target: ["chrome123", "firefox125", "safari17.5"],
  assetNames: "assets/[name]-[hash]",
  chunkNames: "assets/[name]-[hash]",
};

for (const folder of ["assets", "plugins"]) rmSync(join(outdir, folder), { recursive: true, force: true });
cpSync("public", outdir, { recursive: true });

const results = await Promise.all([
  // One build, so that the shell and the modules share one copy of each library.
  build({
    ...options,
    outdir,
    format: "esm",
    splitting: true,
    entryPoints: [
      { in: "src/shell/main.tsx", out: "shell" },
      ...modules.map((id) => ({ in: `src/modules/${id}/index.tsx`, out: `plugins/${id}/client` })),
    ],
  }),
  build({
    ...options,
    outfile: join(outdir, "app.css"),
    stdin: { contents: sheets.map((sheet) => `@import "./${sheet}";`).join(""), loader: "css", resolveDir: "." },
    loader: { ".woff2": "file" },
  }),
]);

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((path) => /(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const notices = [...packages].sort().map((name) => {
  const folder = join("node_modules", name);
  const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `# ${name}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
});
writeFileSync(join(outdir, "licenses.txt"), notices.join("\n"));
