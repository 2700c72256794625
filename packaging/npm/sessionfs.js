#!/usr/bin/env node
// Runs the binary from the package that npm chose for this system, and ends as the binary ends.
'use strict'

const { spawn } = require('node:child_process')
const { constants } = require('node:os')
const { isatty } = require('node:tty')
const { optionalDependencies } = require('./package.json')

function fail(message) {
  console.error(`sessionfs: ${message}`)
  process.exit(2)
}

function findBinary() {
  const platform = `${process.platform}-${process.arch}`
  const name = `@sessionfs/${platform}`
  if (!(name in optionalDependencies)) {
    fail(`this package has no binary for ${platform}. Build one from the source with cargo.`)
  }
  try {
    return require.resolve(`${name}/sessionfs${process.platform === 'win32' ? '.exe' : ''}`)
  } catch {
    fail(`the package ${name}, which holds the binary, is missing. Install it too, and do not pass --omit=optional.`)
  }
}

const binary = findBinary()
const child = spawn(binary, process.argv.slice(2), { stdio: 'inherit' })

// The binary decides what a signal means, so outlive it. Ctrl-C at a terminal has reached it already.
const atTerminal = process.platform === 'win32' || [0, 1, 2].some((fd) => isatty(fd))
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => (signal === 'SIGINT' && atTerminal) || child.kill(signal))
}

child.on('error', (error) => fail(`cannot run ${binary}: ${error.message}`))
child.on('exit', (code, signal) => {
  if (signal === null) process.exit(code)
  // The status stands in where Node ignores the signal, as it does SIGPIPE.
  process.exitCode = 128 + constants.signals[signal]
  process.removeAllListeners(signal)
  process.kill(process.pid, signal)
})
