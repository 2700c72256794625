#!/usr/bin/env node
// Runs the binary from the package that npm chose for this system, and ends as the binary ends.
'use strict'

const { spawn } = require('node:child_process')
const fs = require('node:fs')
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
const isWindows = process.platform === 'win32'
const terminals = [0, 1, 2].filter((fd) => isatty(fd))
const atTerminal = isWindows || terminals.length > 0

// Node.js forgets which signals it was told to ignore before any script runs, and so do its children. But `nohup`
// leaves no standard stream on a terminal, so in that state both processes ignore a hangup.
function start(args) {
  if (atTerminal) return spawn(binary, args, { stdio: 'inherit' })
  return spawn('/bin/sh', ['-c', 'trap "" HUP; exec "$0" "$@"', binary, ...args], { stdio: 'inherit' })
}

// The binary decides what a signal means, so the launcher outlives it and passes it on.
const KEYBOARD_SIGNALS = isWindows ? ['SIGINT', 'SIGBREAK'] : ['SIGINT', 'SIGQUIT']
const OTHER_SIGNALS = ['SIGTERM', 'SIGHUP', ...(isWindows ? [] : ['SIGUSR1', 'SIGUSR2', 'SIGALRM'])]
for (const signal of [...KEYBOARD_SIGNALS, ...OTHER_SIGNALS]) {
  // A terminal sends the signals of its keyboard to the binary too.
  const hasReachedBinary = atTerminal && KEYBOARD_SIGNALS.includes(signal)
  const isIgnored = !atTerminal && signal === 'SIGHUP'
  process.on(signal, () => hasReachedBinary || isIgnored || child.kill(signal))
}

try {
  fs.accessSync(binary, fs.constants.X_OK)
} catch (error) {
  fail(`cannot run ${binary}: ${error.message}`)
}
const child = start(process.argv.slice(2))
child.on('error', (error) => fail(`cannot run ${binary}: ${error.message}`))
child.on('exit', (code, signal) => {
  // At its exit Node.js restores the settings of a terminal that is still open, and crashes if that has hung up.
  if (!isWindows) terminals.forEach((fd) => fs.closeSync(fd))
  if (signal === null) process.exit(code)
  // The status stands in where Node ignores the signal, as it does SIGPIPE.
  process.exitCode = 128 + constants.signals[signal]
  process.removeAllListeners(signal)
  process.kill(process.pid, signal)
})
