// Finds and runs the sessionfs binary, and tells it about the DSH that is running.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'

import { Failure } from './failure.js'

const PROGRAM = process.platform === 'win32' ? 'sessionfs.exe' : 'sessionfs'
const PACKED = fileURLToPath(new URL(`../bin/${process.platform}-${process.arch}/${PROGRAM}`, import.meta.url))
const DEFAULT_TIMEOUT_SECONDS = 60
/** A command that changes logs gets this many times as long as one that reads them. */
const PATIENCE_FOR_CHANGES = 10
const MOST_OUTPUT_BYTES = 256 << 20

/** @typedef {{ status: number, stdout: string, stderr: string }} Exit */

export class Binary {
  /** @param {Dsh.HostContext} ctx */
  constructor(ctx) {
    this.ctx = ctx
  }

  /** Returns the folder in which the running DSH keeps its sessions. */
  root() {
    const root = this.ctx.get('sessionPersistence')?.root
    if (typeof root !== 'string') throw new Failure('failed', 'This DSH does not keep its sessions as JSONL files.')
    return root
  }

  /**
   * Runs a command that changes nothing.
   * @param {string[]} args
   */
  read(args) {
    return this.#run(args, timeoutSeconds())
  }

  /**
   * Runs a command that changes logs. If it is stopped for taking too long, each log is whole, either old or new.
   * @param {string[]} args
   */
  change(args) {
    return this.#run(args, timeoutSeconds() * PATIENCE_FOR_CHANGES)
  }

  /**
   * @param {string[]} args
   * @param {number} seconds
   * @returns {Promise<Exit>}
   */
  async #run(args, seconds) {
    const [program, root] = [process.env.SESSIONFS || (existsSync(PACKED) ? PACKED : PROGRAM), this.root()]
    const options = {
      // The binary takes a session's name for a path if that exists, so it must not start in one of the user's projects.
      cwd: fileURLToPath(new URL('.', import.meta.url)),
      env: { ...process.env, ...(await describeRelease()), NO_COLOR: '1' },
      maxBuffer: MOST_OUTPUT_BYTES,
      signal: AbortSignal.timeout(seconds * 1000),
      windowsHide: true,
    }
    return new Promise((resolve, reject) => {
      const child = execFile(program, ['--root', root, ...args], options, (error, stdout, stderr) => {
        if (error === null || typeof error.code === 'number')
          resolve({ status: Number(error?.code ?? 0), stdout, stderr })
        else if (error.name === 'AbortError') reject(new Failure('slow'))
        else reject(new Failure(child.pid === undefined ? 'missing' : 'failed', error.message))
      })
      child.stdin?.end()
    })
  }
}

/**
 * Parses the output of a command that was given `--json`. The caller says which type its lines have.
 * @param {Exit} exit
 * @returns {any[]}
 */
export function jsonLines({ stdout }) {
  return stdout
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => JSON.parse(line))
}

function timeoutSeconds() {
  const given = Math.ceil(Number(process.env.SESSIONFS_TIMEOUT))
  return given > 0 ? Math.min(given, 86400) : DEFAULT_TIMEOUT_SECONDS
}

/**
 * Returns the environment variables that name the running release and its event types. Another plugin may add types at
 * any time, so they are read for each command. What this release does not tell is left to the binary's defaults.
 */
async function describeRelease() {
  const [version, types] = await Promise.allSettled([
    readManifest().then(({ version: text }) => String(text)),
    import('@deepseek-ai/dsh-session').then((module) => [...(module.KNOWN_SESSION_EVENT_TYPES ?? [])].join('\n')),
  ])
  return {
    SESSIONFS_DSH_VERSION: version.status === 'fulfilled' ? version.value : '',
    SESSIONFS_DSH_EVENT_TYPES: types.status === 'fulfilled' ? types.value : '',
  }
}

/** Returns the manifest of one of DSH's packages, all of which have the version of the release. */
async function readManifest() {
  const name = '@deepseek-ai/dsh-session'
  try {
    return (await import(`${name}/package.json`, { with: { type: 'json' } })).default
  } catch {
    // DSH 0.1 gives its plugins a stand-in for the package, which does not export the manifest that lies beside it.
    return JSON.parse(await readFile(new URL('package.json', import.meta.resolve(name)), 'utf8'))
  }
}
