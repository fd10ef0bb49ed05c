// Bundles the command and the library into dist. Node takes longer to find and load a thousand small modules
// than rowferry takes to move a small database.
import { readFileSync } from "node:fs";
import { build } from "vite";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const INSTALLED_FOR_TYPES = ["p-limit", "zod"];

/** Every chunk lies two folders deep, as its source does, so that paths from `import.meta.url` hold in both. */
const ENTRIES = {
  index: "src/index.ts",
  "cli/main": "src/cli/main.ts",
  "chunks/thread-main": "src/stages/crew/thread-main.ts",
  "chunks/recorder-worker": "src/stages/verify/recorder-worker.ts",
  "chunks/task-worker": "src/server/task-worker.ts",
};

/** Each is one file, with all that it imports and no earlier one has taken. The bundler divides the rest. */
const CHUNKS = {
  errors: /src.model.errors\.ts/,
  program: /src.cli.(program|report-error|steady-heap)\.ts/,
  session: /src.stages.(session|crew.briefing|load.chunk)\.ts/,
  load: /src.stages.load.migrate\.ts/,
  migrate: /src.cli.commands.migrate\.ts/,
};

/** tedious loads it for ways of signing in that we never ask of it, and that takes longer than all the rest. */
const withoutIdentityInTedious = {
  name: "without-identity-in-tedious",
  enforce: "pre",
  resolveId: {
    filter: { id: /^@azure\/identity$/ },
    handler: (id, importer) => (/node_modules.tedious/.test(importer) ? "\0nothing" : { id, external: true }),
  },
  load: { filter: { id: /^\0nothing$/ }, handler: () => "module.exports = {};" },
};

await build({
  configFile: false,
  logLevel: "warn",
  plugins: [withoutIdentityInTedious],
  ssr: {
    noExternal: true,
    external: Object.keys({ ...dependencies, ...peerDependencies }).filter(
      (name) => !INSTALLED_FOR_TYPES.includes(name),
    ),
  },
  build: {
    ssr: true,
    target: "node20.19",
    emptyOutDir: false,
    reportCompressedSize: false,
    license: { fileName: "licenses.txt" },
    rolldownOptions: {
      input: ENTRIES,
      checks: { pluginTimings: false },
      output: {
        entryFileNames: "[name].js",
        chunkFileNames: "chunks/[name].js",
        comments: false,
        codeSplitting: {
          groups: Object.entries(CHUNKS).map(([name, test], index) => ({ name, test, priority: -index })),
        },
      },
    },
  },
});
