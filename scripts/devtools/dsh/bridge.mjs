// Harness plugin that lets process.py call the harness's own services.
// One JSON request per line in, one JSON answer per line out, on an inherited socket.
import { randomUUID } from 'node:crypto'
import net from 'node:net'
import readline from 'node:readline'

export const name = 'sessionfs-bridge'

const STORE_ROW = 'session-persistence-jsonl'
const agentOptions = { provider: 'deepseek-official', model: process.env.SESSIONFS_MODEL }

function operations(ctx) {
  const handles = new Map()
  const agent = (id) => handles.get(id).agent
  const flush = (id) => ctx.get('sessions').flush(agent(id).session)

  return {
    // Restart the store on another root, which also drops whatever it had cached.
    async mount({ root, compression }) {
      const loader = ctx.get('loader')
      await loader.await()
      const { fiber } = [...loader.entries()].find((entry) => entry.options.id === STORE_ROW)
      await fiber.update({ root, compression }, true)
      await fiber.await()
      await loader.await()
      const mounted = ctx.get('sessionPersistence')?.root
      if (mounted !== root) throw new Error(`the store is on ${mounted}, not ${root}`)
    },

    async list() {
      const rows = await ctx.get('sessionPersistence').list()
      return rows.map((row) => row.header ?? row)
    },

    // What the history view calls. Returns the number of events.
    async history({ id }) {
      // Release 0.1.1rc1's wheel has no query layer.
      if (!ctx.get('sessionQuery')) return (await ctx.get('sessionPersistence').inspect(id)).events.length
      const view = await ctx.get('sessionQuery').observeSession(id, { projectionMode: 'all' })
      const count = view.events.length
      view[Symbol.dispose]()
      return count
    },

    // What a client is shown beside the messages: title, permissions, token counts. Cached, in a kept home.
    async projections({ id }) {
      const view = await ctx.get('sessionQuery').observeSession(id, { projectionMode: 'all' })
      const { values } = view.projections
      view[Symbol.dispose]()
      return values
    },

    async ready() {
      await ctx.get('loader').await()
    },

    // The web profile's own way to create a session in a workspace, and to prompt it.
    async webCreate({ cwd, preset }) {
      const workspace = await ctx.get('workspaceRegistry').create(cwd)
      return (await ctx.get('sessionController').create({ workspaceId: workspace.id, ...(preset && { agentPreset: preset }) })).sessionId
    },

    async webTurn({ id, content }) {
      const ended = Promise.withResolvers()
      const stop = ctx.on('session/event', (session, event) => {
        if (session.id === id && event.type === 'turn/end') ended.resolve(event.data.reason)
      })
      try {
        const prompt = { sessionId: id, requestId: randomUUID(), mode: 'queue', content }
        await ctx.get('sessionController').prompt(prompt, new AbortController().signal)
        const reason = await ended.promise
        await ctx.get('agents').get(id).whenIdle()
        await ctx.get('sessions').flush(ctx.get('agents').get(id).session)
        return reason
      } finally {
        stop()
      }
    },

    // The sidebar's rows. It takes their titles and times from the projection cache alone.
    async webList() {
      const found = await ctx.get('sessionController').list({}, new AbortController().signal)
      const row = (item) => [item.sessionId, { title: item.projections?.values?.title ?? null, updatedAt: item.updatedAt }]
      return Object.fromEntries((found.items ?? found).map(row))
    },

    async workspaces() {
      return Object.fromEntries(ctx.get('workspaceRegistry').list().map((workspace) => [workspace.path, workspace.sessionIds]))
    },

    async resume({ id }) {
      handles.set(id, await ctx.get('agents').resume({ resumeSessionId: id, agentOptions }))
    },

    async create({ id, cwd }) {
      handles.set(id, await ctx.get('agents').create({ sessionId: id, meta: { cwd }, agentOptions }))
    },

    // Run one user turn. Returns the reason it ended.
    async turn({ id, text }) {
      let reason = { kind: 'never-ended' }
      const stop = ctx.on('session/event', (session, event) => {
        if (session.id === id && event.type === 'turn/end') reason = event.data.reason
      })
      try {
        const content = [{ type: 'text', text }]
        agent(id).followup({ content, source: { kind: 'user' }, role: 'user', id: randomUUID() })
        await agent(id).whenIdle()
        await flush(id)
      } finally {
        stop()
      }
      return reason
    },

    // Wait for background children, and for any turn their results start.
    async settle({ id }) {
      await ctx.get('subagents').waitForChildren?.(agent(id))
      await agent(id).whenIdle()
    },

    async compact({ id }) {
      await ctx.get('compaction').compactNow(agent(id), new AbortController().signal)
      await flush(id)
    },

    async close({ id }) {
      const handle = handles.get(id)
      handles.delete(id)
      await handle?.dispose()
    },

    async peakRss() {
      return process.resourceUsage().maxRSS * 1024
    },
  }
}

// The query layer wraps the store's errors; report the class underneath.
function describe(error) {
  let errorClass = error?.name ?? 'Error'
  let message = String(error?.message ?? error)
  for (let cause = error?.cause; cause instanceof Error; cause = cause.cause) {
    if (errorClass === 'SessionQueryError') errorClass = cause.name
    if (!message.includes(cause.message)) message += `: ${cause.message}`
  }
  return { errorClass, message }
}

async function serve(ctx) {
  const socket = new net.Socket({ fd: Number(process.env.SESSIONFS_BRIDGE_FD) })
  const table = operations(ctx)
  for await (const line of readline.createInterface({ input: socket })) {
    const { op, ...args } = JSON.parse(line)
    const answer = await table[op](args).then((value) => ({ value: value ?? null }), describe)
    socket.write(`${JSON.stringify(answer)}\n`)
  }
}

export function apply(ctx) {
  // Not awaited: `mount` waits for the loader, which is waiting for this function.
  serve(ctx)
}
