// CommonJS, since only require() looks in NODE_PATH, where the Makefile has the packages.
const js = require("@eslint/js");
const globals = require("globals");

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

module.exports = [
  js.configs.recommended,
  {
    languageOptions: {globals: globals.browser},
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 110],
      "max-lines": ["error", 250],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-restricted-properties":
        ["error", ...MARKUP.map(property => ({property, message: "Users' text must stay text."}))],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
