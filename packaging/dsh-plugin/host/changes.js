// Carries out what the user clicked, one change at a time, and remembers how to take each change back.
import { randomUUID } from 'node:crypto'
import { mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

import { jsonLines } from './binary.js'
import { Failure } from './failure.js'
import { sessionOf } from './troubles.js'
import { restartFailedWorkspaces } from './workspaces.js'

/** DSH 0.1.2 takes no lock, so the binary calls its log busy until the log has not grown for five seconds. */
const SECONDS_TO_WAIT_WHILE_BUSY = 7
const SAYS_BUSY = /: busy: |"status":"busy"/

/**
 * @typedef {import('./troubles.js').Trouble} Trouble
 * @typedef {object} Change
 * @property {string} key
 * @property {string[]} titles
 * @property {string[]} ids These are the sessions that it changed.
 * @property {string} folder This is the session's folder, or the root if several sessions were repaired.
 * @property {string} run The binary's history has the change under this name.
 * @property {number} turns The changed sessions had this many turns right afterwards.
 */

export class Changes {
  /** @type {Change[]} */
  #undoable = []
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve()

  /**
   * @param {Dsh.HostContext} ctx
   * @param {import('./binary.js').Binary} binary
   * @param {import('./open-sessions.js').OpenSessions} sessions
   * @param {import('./troubles.js').Troubles} troubles
   */
  constructor(ctx, binary, sessions, troubles) {
    this.ctx = ctx
    this.binary = binary
    this.sessions = sessions
    this.troubles = troubles
  }

  /**
   * Returns the changes that can be taken back, newest first: all of them, or the last one of only this session.
   * @param {string} [id]
   * @returns {Routes.Change[]}
   */
  undoable(id) {
    const all = this.#undoable
    const wanted = id === undefined ? all : all.filter(({ ids }) => ids.length === 1 && ids[0] === id).slice(-1)
    return wanted.map(({ key, titles }) => ({ key, titles })).reverse()
  }

  /**
   * Runs a choice, provided that the binary still suggests it. So a second click, or a stale page, changes nothing.
   * @param {string} troubleKey
   * @param {string} choiceKey
   */
  repair(troubleKey, choiceKey) {
    return this.#inTurn(async () => {
      const trouble = await this.troubles.ofKey(troubleKey)
      const choice = trouble?.choices.find(({ key, needsTerminal }) => key === choiceKey && !needsTerminal)
      if (!trouble || !choice) throw new Failure('changed')
      if (choice.kind === 'mkdir') {
        await mkdir(choice.argv.at(-1) ?? '', { recursive: true })
        return idsOf([trouble])
      }
      await this.sessions.release(sessionOf(trouble))
      return this.#apply(choice.argv.slice(1), dirname(trouble.path), [trouble])
    })
  }

  /** Repairs, as one change, every log that needs no decision. A session that cannot be released stays in the list. */
  repairAll() {
    return this.#inTurn(async () => {
      const mendable = (await this.troubles.ofRoot()).filter(({ choices }) => choices[0]?.kind === 'mend')
      if (mendable.length === 0) throw new Failure('changed')
      const { refused, failure } = await tryEach(idsOf(mendable), (id) => this.sessions.release(id))
      const free = mendable.filter((trouble) => !refused.includes(sessionOf(trouble)))
      if (free.length === 0) throw failure
      // Only a listed and released session may change: Undo asks about no other one's newer turns, and the binary cannot
      // see that DSH 0.1.2 has a session open. The root is named where it can be, because a command line is short.
      const isWholeRoot = await this.troubles.areAllThatRootNeeds(free)
      const paths = isWholeRoot ? [this.binary.root()] : free.map(({ path }) => path)
      return this.#apply(['repair', '--json', '--', ...paths], this.binary.root(), free)
    })
  }

  /**
   * @param {string} key
   * @param {boolean} mayDropTurns The user has agreed that the turns since the change are taken out too.
   */
  undo(key, mayDropTurns) {
    return this.#inTurn(async () => {
      const change = this.#undoable.find((known) => known.key === key)
      if (!change) throw new Failure('changed')
      const folder = await this.#folderToUndo(change)
      const refuseNewerTurns = async () => {
        for (const id of change.ids) await this.sessions.flush(id)
        if (!mayDropTurns && (await this.#countTurns(change.ids)) > change.turns) throw new Failure('newer-turns')
      }
      await refuseNewerTurns()
      for (const id of change.ids) await this.sessions.release(id)
      // A turn may have ended between the count and the release.
      await refuseNewerTurns()
      // DSH adds rows to a log whenever it opens it, so the undo must be allowed to drop rows.
      const exit = await this.#runOnceFree(['undo', '--allow-drop', '--', folder])
      if (exit.status !== 0) throw new Failure('failed', exit.stderr)
      this.dismiss(key)
      return change.ids
    })
  }

  /**
   * Stops offering to take a change back. `sessionfs undo` still can.
   * @param {string} key
   */
  dismiss(key) {
    this.#undoable = this.#undoable.filter((change) => change.key !== key)
  }

  /**
   * Releases one session, or else all that are open. If one is refused, the others are still released.
   * @param {string} [id]
   */
  release(id) {
    return this.#inTurn(async () => {
      const ids = id === undefined ? this.sessions.ids() : [id]
      const { failure } = await tryEach(ids, (each) => this.sessions.releaseForEditing(each))
      if (failure) throw failure
      return ids
    })
  }

  /**
   * Runs a command. Its history, not its exit status, tells whether it changed anything: a repair that leaves a session
   * stuck exits 1, and a trim that finds nothing to shorten exits 0.
   * @param {string[]} args
   * @param {string} folder
   * @param {Trouble[]} troubles
   */
  async #apply(args, folder, troubles) {
    const before = (await this.#standingReceipts(folder)).at(-1)?.run
    const exit = await this.#runOnceFree(args)
    const run = (await this.#standingReceipts(folder)).at(-1)?.run
    if (run === undefined || run === before) {
      const said = args.includes('--json') ? jsonLines(exit).map(({ reason }) => reason ?? '') : [exit.stdout]
      throw new Failure('failed', [...said, exit.stderr].join('\n').trim())
    }
    const [ids, titles] = [idsOf(troubles), troubles.map(({ title, id, path }) => title ?? id ?? path)]
    this.#undoable.push({ key: randomUUID(), titles, ids, folder, run, turns: await this.#countTurns(ids) })
    return ids
  }

  /** @param {string[]} args */
  async #runOnceFree(args) {
    for (let waited = 0; ; waited++) {
      const exit = await this.binary.change(args)
      // A second run after a partial repair would be a second change, which the same Undo would not take back.
      const isOnlyBusy = SAYS_BUSY.test(exit.stdout + exit.stderr) && !exit.stdout.includes('"status":"repaired"')
      if (exit.status === 0 || !isOnlyBusy || waited === SECONDS_TO_WAIT_WHILE_BUSY) return exit
      await sleep(1000)
    }
  }

  /**
   * `sessionfs undo FOLDER` takes back what the newest run there did there. This returns a folder for which that is the
   * whole of this change, and nothing that anyone did later.
   * @param {Change} change
   */
  async #folderToUndo({ folder, run }) {
    const root = this.binary.root()
    const inRoot = await this.#standingReceipts(root)
    if (inRoot.at(-1)?.run === run) return root
    const inFolder = await this.#standingReceipts(folder)
    const countOwn = (/** @type {Sessionfs.Receipt[]} */ receipts) => receipts.filter((it) => it.run === run).length
    if (inFolder.at(-1)?.run === run && countOwn(inFolder) === countOwn(inRoot)) return folder
    throw new Failure('changed', 'A later change must be taken back first. `sessionfs history` lists it.')
  }

  /**
   * Returns the receipts of the changes in a folder that have not been taken back, oldest first.
   * @param {string} folder
   */
  async #standingReceipts(folder) {
    /** @type {Sessionfs.Receipt[]} */
    const receipts = jsonLines(await this.binary.read(['history', '--json', '--', folder]))
    return receipts.filter(({ undone, action }) => !undone && action !== 'undo')
  }

  /** @param {string[]} ids */
  async #countTurns(ids) {
    const name = ids.length === 1 && ids[0] ? ids[0] : this.binary.root()
    /** @type {Sessionfs.Listed[]} */
    const listed = jsonLines(await this.binary.read(['ls', '--json', '--', name]))
    return listed.filter(({ id }) => ids.includes(id)).reduce((sum, { turns }) => sum + turns, 0)
  }

  /**
   * Starts `work` when the changes before it have ended.
   * @param {() => Promise<string[]>} work It returns the sessions that the page must read again.
   * @returns {Promise<Routes.Done>}
   */
  async #inTurn(work) {
    const done = this.#queue.then(work)
    this.#queue = done.catch(() => {})
    const ids = await done
    return (await restartFailedWorkspaces(this.ctx)) ? { ids, needsReload: true } : { ids }
  }
}

/**
 * Releases each session that can be released. Returns the others, and the failure of the first of them.
 * @param {string[]} ids
 * @param {(id: string) => Promise<void>} release
 */
async function tryEach(ids, release) {
  /** @type {{ refused: string[], failure?: unknown }} */
  const result = { refused: [] }
  for (const id of ids) {
    await release(id).catch((failure) => {
      result.refused.push(id)
      result.failure ??= failure
    })
  }
  return result
}

/** @param {Trouble[]} troubles */
function idsOf(troubles) {
  return [...new Set(troubles.map(sessionOf))]
}
