// Installs the built package into an empty folder outside the checkout, and uses it as a stranger would.
// With an argument, it installs that instead, such as git+file:///path/to/checkout.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";

const MOST_MEGABYTES = 70;
const KNOWN = ["CHANGELOG.md", "LICENSE", "README.md", "dist/licenses.txt", "package.json", "plan.schema.json"];

const checkout = resolve(import.meta.dirname, "..");
const folder = mkdtempSync(join(tmpdir(), "rowferry package-"));
const installed = join(folder, "node_modules", "rowferry");
const main = join(installed, "dist", "cli", "main.js");
const npmCli = process.env.npm_execpath ?? assert.fail("Start this with: npm run check-package");
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix$/i.test(name)));

function node(args, { cwd = folder, status = 0 } = {}) {
  const ended = spawnSync(process.execPath, args, { cwd, env, encoding: "utf8" });
  const said = `${args.join(" ")}\n${ended.stdout}${ended.stderr}`;
  assert.equal(ended.status, status, said);
  assert.doesNotMatch(ended.stderr, /npm warn|Warning|deprecated/, said);
  return ended;
}
const npm = (args, options) => node([npmCli, "--loglevel=warn", ...args], options);

const filesIn = (root) =>
  readdirSync(root, { recursive: true })
    .filter((path) => statSync(join(root, path)).isFile())
    .map((path) => path.replaceAll(sep, "/"));

function pack() {
  npm(["pack", "--ignore-scripts", "--pack-destination", folder], { cwd: checkout });
  return join(folder, readdirSync(folder)[0]);
}

function belongs(path) {
  if (KNOWN.includes(path) || /^(node_modules|dist\/(web|chunks))\/[^.]/.test(path)) return true;
  const source = /^dist\/(.+?)\.(js|d\.ts)$/.exec(path)?.[1];
  return source !== undefined && existsSync(join(checkout, "src", `${source}.ts`));
}

async function checkWizard() {
  const wizard = spawn(process.execPath, [main, "ui", "--no-open"], { cwd: folder, env });
  const ended = once(wizard, "close");
  let errors = "";
  wizard.stderr.on("data", (text) => (errors += text));
  try {
    const [printed] = await Promise.race([once(wizard.stdout, "data"), ended]);
    const { origin, hash } = new URL(/http\S+/.exec(String(printed))?.[0] ?? assert.fail(errors));
    const get = async (path, request) => {
      const response = await globalThis.fetch(new URL(path, origin), request);
      assert.equal(response.status, 200, path);
      return response.text();
    };
    await get(/<script[^>]* src="([^"]+)"/.exec(await get("/"))[1]);
    const headers = { authorization: `Bearer ${hash.replace("#token=", "")}` };
    assert.match(await get("/api/kinds", { method: "POST", headers, body: "{}" }), /Cosmos DB/);
  } finally {
    wizard.kill();
    await ended;
  }
  assert.equal(errors, "");
}

/** Without skipLibCheck, and with none of the optional packages or of our own @types. */
function checkTypes() {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", lib: ["es2022"], noEmit: true };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["use.mts"] }));
  writeFileSync(join(folder, "use.mts"), 'export * from "rowferry";\n');
  node([join(checkout, "node_modules", "typescript", "bin", "tsc")]);
}

try {
  const spec = process.argv[2] ?? pack();
  writeFileSync(join(folder, "package.json"), '{ "private": true }\n');
  npm(["install", "--prefer-offline", "--no-audit", "--no-fund", spec]);
  assert.deepEqual(
    filesIn(installed).filter((path) => !belongs(path)),
    [],
  );
  const modules = join(folder, "node_modules");
  const megabytes = filesIn(modules).reduce((sum, path) => sum + statSync(join(modules, path)).size, 0) / 1e6;
  assert.ok(megabytes < MOST_MEGABYTES, `The install has ${megabytes} MB.`);

  assert.equal(JSON.parse(npm(["exec", "--no", "--", "rowferry", "demo", "--json"]).stdout).ok, true);
  const from = ["migrate", "--from", join("rowferry-demo", "shop.bacpac"), "--table", "Product"];
  assert.equal(JSON.parse(node([main, ...from, "--to", "products.csv", "--verify", "--json"]).stdout).ok, true);
  assert.match(node([main, ...from, "--to", "products.parquet"], { status: 2 }).stderr, /npm install hyparquet/);
  await checkWizard();
  checkTypes();
  console.log(`The package works. With its dependencies it has ${Math.round(megabytes)} MB.`);
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
