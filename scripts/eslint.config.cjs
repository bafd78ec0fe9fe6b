// scripts/lint names the files, and puts the packages from scripts/dependencies on NODE_PATH.
module.exports = [
  require('@eslint/js').configs.recommended,
  {
    languageOptions: { globals: { console: 'readonly', process: 'readonly', URL: 'readonly' } },
    rules: { eqeqeq: 'error', 'no-shadow': 'error', 'prefer-const': 'error', 'max-len': ['error', 120] },
  },
];
