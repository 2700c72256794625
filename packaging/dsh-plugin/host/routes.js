// The routes that the page calls. DSH's `connection` service refuses a request that lacks DSH's cookie before it gets
// here. A GET changes nothing, and a POST must come from DSH's own page.
import { Failure } from './failure.js'

/** @typedef {Record<string, unknown>} Fields */

/**
 * @param {Dsh.Services['connection']} connection
 * @param {import('./troubles.js').Troubles} troubles
 * @param {import('./changes.js').Changes} changes
 */
export function registerRoutes(connection, troubles, changes) {
  /**
   * @param {'GET' | 'POST'} method
   * @param {string} name
   * @param {(fields: Fields) => Promise<Routes.Status | Routes.Done>} answer
   */
  const route = (method, name, answer) =>
    connection.fetch.register({
      path: `/api/sessionfs/${name}`,
      methods: [method],
      requestBody: 'buffered',
      fetch: (request) => respond(request, answer),
    })

  route('GET', 'status', async (fields) => {
    const id = optionalText(fields, 'session')
    const found = await (id === undefined ? troubles.ofRoot() : troubles.ofSession(id))
    return { troubles: found.map(withoutArgv), changes: changes.undoable(id) }
  })
  route('POST', 'repair', (fields) => changes.repair(text(fields, 'trouble'), text(fields, 'choice')))
  route('POST', 'repair-all', () => changes.repairAll())
  route('POST', 'undo', (fields) => changes.undo(text(fields, 'change'), fields.mayDropTurns === true))
  route('POST', 'release', (fields) => changes.release(optionalText(fields, 'session')))
  route('POST', 'dismiss', async (fields) => {
    changes.dismiss(text(fields, 'change'))
    return { ids: [] }
  })
}

/**
 * @param {Request} request
 * @param {(fields: Fields) => Promise<object>} answer
 */
async function respond(request, answer) {
  const headers = { 'cache-control': 'no-store' }
  const fail = (/** @type {number} */ status, /** @type {Failure} */ { code, message }) =>
    Response.json({ failure: { code, detail: message } }, { status, headers })
  if (request.method === 'POST' && !isFromOwnPage(request)) {
    return fail(403, new Failure('bad-request', "A change must be asked for by DSH's own page."))
  }
  try {
    return Response.json({ value: await answer(await fieldsOf(request)) }, { headers })
  } catch (error) {
    if (error instanceof Failure) return fail(error.code === 'bad-request' ? 400 : 409, error)
    return fail(500, new Failure('failed', String(error)))
  }
}

/** @param {Request} request */
function isFromOwnPage({ headers }) {
  const [site, origin] = [headers.get('sec-fetch-site'), headers.get('origin')]
  // A browser sends the first header only to loopback and over HTTPS. It sends the second with every POST.
  if (site !== null) return site === 'same-origin'
  return origin !== null && URL.canParse(origin) && new URL(origin).host === headers.get('host')
}

/**
 * @param {Request} request
 * @returns {Promise<Fields>}
 */
async function fieldsOf(request) {
  if (request.method === 'GET') return Object.fromEntries(new URL(request.url).searchParams)
  const body = await request.json().catch(() => null)
  if (body?.constructor !== Object) throw new Failure('bad-request', 'The body must be a JSON object.')
  return body
}

/**
 * @param {Fields} fields
 * @param {string} name
 */
function text(fields, name) {
  const value = fields[name]
  if (typeof value !== 'string') throw new Failure('bad-request', `The field "${name}" must be a string.`)
  return value
}

/**
 * @param {Fields} fields
 * @param {string} name
 */
function optionalText(fields, name) {
  return name in fields ? text(fields, name) : undefined
}

/**
 * @param {import('./troubles.js').Trouble} trouble
 * @returns {Routes.Trouble}
 */
function withoutArgv(trouble) {
  return { ...trouble, choices: trouble.choices.map((choice) => ({ ...choice, argv: undefined })) }
}
