// Node.js loads this before DSH. The wheel of 0.2.1rc2 holds this package, but not where its web profile looks for it.
const NAME = '@deepseek-ai/dsh-host-directory-picker'
const FILE = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${NAME}-browse/node_modules/${NAME}/lib/index.js`

// A program that DSH starts, such as pnpm, must not load this file too.
delete process.env.NODE_OPTIONS

require('node:module').registerHooks({
  resolve: (specifier, context, next) =>
    specifier === NAME ? { url: FILE, shortCircuit: true } : next(specifier, context),
})
