// Bundles the app into dist/. The same sources and lock file always give the same bytes.

import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const shared = {
  bundle: true,
  minify: true,
  charset: "utf8",
  legalComments: "none",
  target: ["chrome126", "firefox128", "safari18"],
  logLevel: "warning",
};

await rm("dist", { recursive: true, force: true });
await cp("public", "dist", { recursive: true });
await build({ ...shared, entryPoints: { sw: "src/notifications/worker.ts" }, outdir: "dist" });
const { metafile } = await build({
  ...shared,
  entryPoints: { app: "src/main.tsx" },
  outdir: "dist/assets",
  entryNames: "[name]-[hash]",
  format: "esm",
  splitting: true,
  loader: { ".woff2": "file" },
  metafile: true,
});

const outputs = Object.keys(metafile.outputs).map((path) => path.slice("dist".length));
const page = await readFile("src/index.html", "utf8");
const named = (_, start, end) => outputs.find((path) => path.startsWith(start) && path.endsWith(end));
await writeFile("dist/index.html", page.replace(/(\/assets\/\w+)\*(\.\w+)/g, named));

const { dependencies } = JSON.parse(await readFile("package.json", "utf8"));
const licences = [...Object.keys(dependencies), "@preact/signals-core"].sort().map(async (name) => {
  return `${name}\n\n${await readFile(`../node_modules/${name}/LICENSE`, "utf8")}`;
});
await writeFile("dist/licences.txt", (await Promise.all(licences)).join("\n\n"));
