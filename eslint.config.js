import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "reports/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-implied-eval": "error",
      "no-eval": "error",
    },
  },
  // The logic runs under Node as well, so it gets nothing of the browser's but this.
  { files: ["src/report/playground/logic/**"], languageOptions: { globals: { URLSearchParams: "readonly" } } },
  { files: ["src/report/playground/view/**"], languageOptions: { globals: globals.browser } },
  { files: ["src/report/playground/parity/**"], languageOptions: { globals: globals.node } },
  { files: ["tests/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
