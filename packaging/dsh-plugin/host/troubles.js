// Asks the binary which logs are broken or stuck, and what the ways out are. Nothing here changes a file.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import path from 'node:path'

import { jsonLines } from './binary.js'
import { Failure } from './failure.js'

const MOST_PROBLEMS = 20
/** These commands say what they would do if they are given `--dry-run`. */
const PREVIEWED_COMMANDS = ['drop', 'flatten', 'hide', 'trim']

/**
 * A trouble as the host knows it: each choice has its `argv`, which the page is never given.
 * @typedef {Routes.Choice & { argv: string[] }} Choice
 * @typedef {Omit<Routes.Trouble, 'choices'> & { choices: Choice[] }} Trouble
 */

export class Troubles {
  /**
   * The paths of the logs that the page was told of, by their keys. Only these can be repaired.
   * @type {Map<string, string>}
   */
  #paths = new Map()

  /**
   * @param {import('./binary.js').Binary} binary
   * @param {import('./open-sessions.js').OpenSessions} sessions
   */
  constructor(binary, sessions) {
    this.binary = binary
    this.sessions = sessions
  }

  /** @param {string} id */
  async ofSession(id) {
    if (/^\.*$|[/\\\0]/.test(id)) throw new Failure('bad-request', 'That is not the id of a session.')
    await this.sessions.flush(id)
    // The binary also takes the start of an id or a part of a title, but only the session with this very id is meant.
    const isMeant = (/** @type {Sessionfs.Report} */ report) => sessionOf(report) === id
    return this.#withChoices((await this.#check(id)).filter(isMeant))
  }

  async ofRoot() {
    const root = this.binary.root()
    // The binary takes a root without any log for a mistake, but a new home has one.
    const reports = await this.#check(root).catch((error) => {
      if (error instanceof Failure && error.code === 'failed' && isWithoutLogs(root, error)) return []
      throw error
    })
    return this.#withChoices(reports, root)
  }

  /**
   * Looks at a log again. Returns nothing if the page was not told of it, or if it is no longer in trouble.
   * @param {string} key
   */
  async ofKey(key) {
    const log = this.#paths.get(key)
    if (log === undefined || !existsSync(log)) return undefined
    return (await this.#withChoices(await this.#check(log))).find((trouble) => trouble.key === key)
  }

  /**
   * Says whether a repair of the whole root would change no log but these. It also mends some faults of sound sessions.
   * @param {Trouble[]} troubles
   */
  async areAllThatRootNeeds(troubles) {
    const logs = new Set(troubles.map((trouble) => trouble.path))
    const outcomes = await this.#tryRepair([this.binary.root()])
    return outcomes.every((outcome) => outcome.status !== 'repaired' || logs.has(outcome.path))
  }

  /**
   * @param {string[]} paths
   * @returns {Promise<Sessionfs.Outcome[]>}
   */
  async #tryRepair(paths) {
    return jsonLines(await this.binary.read(['repair', '--dry-run', '--as-if-closed', '--json', '--', ...paths]))
  }

  /**
   * @param {string} name
   * @returns {Promise<Sessionfs.Report[]>}
   */
  async #check(name) {
    const exit = await this.binary.read(['check', '--json', '--', name])
    if (exit.status !== 0 && exit.stdout === '') throw new Failure('failed', exit.stderr)
    return jsonLines(exit)
  }

  /**
   * @param {Sessionfs.Report[]} reports
   * @param {string} [folder] The reports are of this whole folder, so one dry run of it serves them all.
   */
  async #withChoices(reports, folder) {
    const bad = reports.filter((report) => report.state !== 'sound')
    if (bad.length === 0) return []
    const outcomes = await this.#tryRepair(folder ? [folder] : bad.map((report) => report.path))
    const outcomeByPath = new Map(outcomes.map((outcome) => [outcome.path, outcome]))

    /** @type {Trouble[]} */
    const troubles = []
    for (const { path: log, id, title, state, diagnosis, problems } of bad) {
      if (!diagnosis) throw new Failure('missing', 'The sessionfs that was found is older than this plugin.')
      const [key, outcome] = [keyOf(log), outcomeByPath.get(log)]
      const errors = problems.filter((problem) => problem.severity === 'error').slice(0, MOST_PROBLEMS)
      this.#paths.set(key, log)
      troubles.push({
        key,
        id,
        title,
        path: log,
        state,
        diagnosis,
        isOpen: this.sessions.isOpen(id),
        problems: errors.map(({ rule, severity, line, message }) => ({ rule, severity, line, message })),
        reason: outcome?.reason ?? null,
        choices: outcome ? await this.#choices(outcome) : [],
      })
    }
    const hidesAll = (/** @type {Trouble} */ { diagnosis }) => Number(diagnosis.effect === 'hides-all')
    return troubles.sort((one, other) => hidesAll(other) - hidesAll(one))
  }

  /**
   * @param {Sessionfs.Outcome} outcome
   * @returns {Promise<Choice[]>}
   */
  async #choices(outcome) {
    const { path: log, status, choices } = outcome
    if (status === 'repaired') {
      const argv = ['sessionfs', 'repair', '--json', '--', log]
      const notes = notesOf(outcome, this.binary.root())
      return [{ key: keyOf(argv), kind: 'mend', purpose: '', command: '', needsTerminal: false, notes, argv }]
    }
    /** @type {Map<string, Choice>} */
    const byKey = new Map()
    for (const { purpose, command, argv, needs_user: needsUser = false } of choices) {
      const [key, program] = [keyOf(argv), argv[0] ?? '']
      const kind = program === 'sessionfs' ? (argv[1] ?? '') : program
      const needsTerminal = needsUser || !['sessionfs', 'mkdir'].includes(program)
      const preview = PREVIEWED_COMMANDS.includes(kind) && !needsTerminal ? await this.#preview(argv, log) : []
      byKey.set(key, { key, kind, purpose, command, needsTerminal, notes: preview, argv })
    }
    return [...byKey.values()]
  }

  /**
   * @param {string[]} argv
   * @param {string} log
   * @returns {Promise<Sessionfs.Note[]>}
   */
  async #preview([, command = '', ...rest], log) {
    const { stdout } = await this.binary.read([command, '--dry-run', '--as-if-closed', ...rest])
    const aboutLog = stdout.split('\n').filter((line) => line.startsWith(`${log}: `))
    return aboutLog.map((line) => ({ effect: 'mended', message: line.slice(log.length + 2), count: 1 }))
  }
}

/**
 * Returns the id of the session that a file belongs to. If the file does not say, its folder is named after that id.
 * @param {{ id: string | null, path: string }} file
 */
export function sessionOf(file) {
  return file.id ?? path.basename(path.dirname(file.path))
}

/**
 * Lists what a repair would change, starting with what it would lose.
 * @param {Sessionfs.Outcome} outcome
 * @param {string} root
 */
function notesOf({ notes, created, moved_to: movedTo, quarantined }, root) {
  /** @type {Routes.Note[]} */
  const all = notes.filter(({ effect }) => effect === 'lost')
  if (created) all.push({ effect: 'created', message: path.relative(root, created), count: 1 })
  if (quarantined) all.push({ effect: 'quarantined', message: '', count: 1 })
  else if (movedTo) all.push({ effect: 'moved', message: path.relative(root, movedTo), count: 1 })
  return [...all, ...notes.filter(({ effect }) => effect !== 'lost')]
}

/**
 * @param {string} root
 * @param {Failure} failure
 */
function isWithoutLogs(root, failure) {
  return !existsSync(root) || failure.message.includes('holds no log')
}

/** @param {string | string[]} thing */
function keyOf(thing) {
  return createHash('sha256').update(JSON.stringify(thing)).digest('hex').slice(0, 32)
}
