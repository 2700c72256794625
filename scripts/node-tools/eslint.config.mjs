// scripts/lint copies this folder to where it installs ESLint, and names the files to check.
import js from '@eslint/js'
import globals from 'globals'

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: { eqeqeq: 'error', 'no-shadow': 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  { files: ['**/*.js', '**/*.cjs'], languageOptions: { sourceType: 'commonjs', globals: globals.node } },
  { files: ['packaging/dsh-plugin/host/*.js'], languageOptions: { sourceType: 'module' } },
  { files: ['packaging/dsh-plugin/client/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
]
