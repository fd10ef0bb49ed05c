import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import reactHooks from "eslint-plugin-react-hooks";
import tseslint from "typescript-eslint";

// A layer may import only from the layers after it.
const layers = [
  ["cli", "server", "demo"],
  ["report"],
  ["stages"],
  ["compat"],
  ["connectors"],
  ["runtime"],
  ["shape"],
  ["spill"],
  ["expressions"],
  ["values"],
  ["model"],
];
const pureLayers = ["compat", "shape", "expressions", "values", "model"];

const importDirection = layers.flatMap((folders, depth) =>
  folders.map((folder) => {
    const above = layers.slice(0, depth).flat();
    const patterns = [];
    if (above.length > 0) {
      patterns.push({
        regex: `^(\\.\\./)+((${above.join("|")})/|index\\.js)`,
        message: "Imports point towards the model.",
      });
    }
    if (folder === "stages") {
      patterns.push({
        regex: "/connectors/(?!registry\\.js)",
        message: "Use Source and Target, not a named connector.",
      });
    }
    if (pureLayers.includes(folder)) {
      patterns.push({ regex: "^node:(fs|net|http|tls|child_process)", message: "This layer does no I/O." });
    }
    return { files: [`src/${folder}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
  }),
);

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { files: ["**/*.js"], languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly" } } },
  {
    files: ["src/**/*.ts", "web/src/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
      "no-console": "error",
    },
  },
  {
    files: ["web/src/**"],
    plugins: { "react-hooks": reactHooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
  { files: ["test/**", "bench/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  importDirection,
);
