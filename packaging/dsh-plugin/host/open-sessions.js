// Makes DSH let go of a session, so that its log can be changed while DSH runs.
//
// DSH locks a session when it is first viewed, and frees the lock only when the handle of the session's agent is
// disposed of. The web page's controller throws that handle away. So the plugin wraps the two methods that return a
// handle, only to keep it. That is the plugin's one patch of DSH. If it does not apply, nothing can be released.
import { watch } from 'node:fs'
import path from 'node:path'

import { Failure } from './failure.js'

const METHODS_THAT_RETURN_A_HANDLE = ['create', 'resume']

export class OpenSessions {
  /** @type {WeakMap<Dsh.Agent, Dsh.AgentHandle>} */
  #handles = new WeakMap()

  /** @param {Dsh.HostContext} ctx */
  constructor(ctx) {
    this.ctx = ctx
  }

  /**
   * Applies the patch, and takes it off again when the plugin is turned off.
   * @param {Dsh.HostContext & Pick<Dsh.Services, 'agents'>} scope
   */
  keepHandles(scope) {
    const handles = this.#handles
    const prototype = Object.getPrototypeOf(unwrapped(scope.agents))
    for (const method of METHODS_THAT_RETURN_A_HANDLE) {
      const original = prototype?.[method]
      /** @type {(this: unknown, ...args: unknown[]) => Promise<unknown>} */
      const keeping = async function (...args) {
        const handle = await original.apply(this, args)
        if (handle?.agent instanceof Object && typeof handle.dispose === 'function') handles.set(handle.agent, handle)
        return handle
      }
      if (typeof original === 'function' && Reflect.set(prototype, method, keeping)) {
        scope.effect(() => () => prototype[method] === keeping && Reflect.set(prototype, method, original))
      } else {
        scope.logger.warn(`sessionfs cannot release sessions, because agents.${method} cannot be wrapped.`)
      }
    }
  }

  /** @param {string | null} id */
  isOpen(id) {
    return id !== null && this.#agent(id) !== undefined
  }

  /** Returns the ids of the open sessions. A subagent is left out, because it is released with its parent. */
  ids() {
    return this.#agents()
      .filter((agent) => !isSubagent(agent))
      .map((agent) => agent.id)
  }

  /**
   * Has DSH write the rows that it has only in memory, so that the binary sees the whole of the last turn.
   * @param {string} id
   */
  async flush(id) {
    const agent = this.#agent(id)
    if (agent) await this.ctx.get('sessions')?.flush(agent.session)
  }

  /**
   * Frees the session's lock, if DSH holds it, because its log is about to be changed.
   * @param {string} id
   */
  async release(id) {
    await this.#close(id)
    await this.#forgetCached(id)
  }

  /**
   * Frees the session's lock for another program, which may or may not change the log. DSH's sidebar takes its titles
   * from the cache alone, so the session stays in the cache until something in its folder changes.
   * @param {string} id
   */
  async releaseForEditing(id) {
    const agent = await this.#close(id)
    const log = agent && this.ctx.get('sessionPersistence')?.locate?.(agent.session.header)?.path
    if (!log) return this.#forgetCached(id)
    try {
      const watcher = watch(path.dirname(log), { persistent: false })
      const forget = () => {
        watcher.close()
        if (!this.isOpen(id)) this.#forgetCached(id).catch(() => {})
      }
      watcher.on('change', forget).on('error', forget)
    } catch {
      await this.#forgetCached(id)
    }
  }

  /**
   * Disposes of the session's agent, if it has one, and returns it. Throws instead of interrupting any work.
   * @param {string} id
   */
  async #close(id) {
    const agent = this.#agent(id)
    if (!agent) return undefined
    // DSH asks this question itself before it archives a session. A schedule outlives the release.
    const activities = await this.ctx.waterfall('workspace/session-activity', { sessionId: id }, async () => [])
    const handle = this.#handles.get(agent)
    // Nothing may be awaited between this test and the disposal, or a turn could start.
    if (activities.some(({ kind }) => kind !== 'schedule') || this.#isWorking(agent)) throw new Failure('working')
    if (!handle || isSubagent(agent)) throw new Failure('held')
    await handle.dispose()
    return agent
  }

  /**
   * Without this, DSH would go on using the title and the settings that it derived from the old log.
   * @param {string} id
   */
  async #forgetCached(id) {
    await unwrapped(this.ctx.get('sessionProjectionCache'))?.table?.delete(id)
  }

  /**
   * Says whether the agent, or a subagent below it, is in a turn or is compacting its history.
   * @param {Dsh.Agent} agent
   * @returns {boolean}
   */
  #isWorking(agent) {
    const children = this.#agents().filter(
      (other) => isSubagent(other) && other.session.header.parentSession === agent.id,
    )
    return (agent.phase?.kind ?? agent.status) !== 'idle' || children.some((child) => this.#isWorking(child))
  }

  /** @param {string} id */
  #agent(id) {
    return this.ctx.get('agents')?.get(id)
  }

  #agents() {
    return this.ctx.get('agents')?.list() ?? []
  }
}

/** @param {Dsh.Agent} agent */
function isSubagent(agent) {
  return agent.session.header.origin === 'subagent'
}

/**
 * Returns the service behind the proxy that DSH gives to plugins.
 * @template T
 * @param {T} service
 * @returns {T}
 */
function unwrapped(service) {
  return Object(service)[Symbol.for('cordis.original')] ?? service
}
