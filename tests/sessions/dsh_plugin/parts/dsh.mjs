// What the scripts in this folder share. Each runs beside a real DSH, which `scripts/harness/web` has started.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import readline from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

/** This only bounds a test that fails, so it is long enough for a machine that is very busy. */
export const PATIENCE_MS = 120_000

export async function step(name, run) {
  console.log(`${Math.round(process.uptime())} s: ${name}`)
  await run()
}

export async function until(isMet) {
  const deadline = Date.now() + PATIENCE_MS
  while (!(await isMet())) {
    if (Date.now() > deadline) throw new Error(`It never became true that ${isMet}`)
    await sleep(100)
  }
}

/** Runs the binary as a user would in a terminal. */
export function sessionfs(...args) {
  return spawnSync(process.env.BINARY, args, { encoding: 'utf8', maxBuffer: 1 << 28 })
}

export function stateOf(id) {
  return JSON.parse(sessionfs('ls', '--json', id).stdout).state
}

export const model = {
  /** Returns the last request that the model accepted, as text. */
  request: () => fs.readFileSync(path.join(process.env.MODEL_FOLDER, 'request.json'), 'utf8'),
  /** Lets the model answer a prompt that starts with "Wait". */
  goOn: () => fs.writeFileSync(path.join(process.env.MODEL_FOLDER, 'go-on'), ''),
}

/** Returns a function that runs one operation of scripts/devtools/dsh/bridge.mjs inside DSH. */
export function connectToBridge() {
  const socket = new net.Socket({ fd: Number(process.env.DSH_BRIDGE_FD) })
  const answers = readline.createInterface({ input: socket })[Symbol.asyncIterator]()
  socket.unref()
  return async (op, args) => {
    socket.ref().write(`${JSON.stringify({ op, ...args })}\n`)
    const answer = JSON.parse((await answers.next()).value)
    socket.unref()
    if (!('value' in answer)) throw new Error(answer.message)
    return answer.value
  }
}
