// The host half of the plugin, which runs inside DSH's process.
//
// It runs the sessionfs binary and passes its JSON to the page. It never reads or writes a log itself, judges nothing,
// and gives the model no tool. It does nothing until the page asks, so a fault in it cannot stop a turn.
import { Binary } from './binary.js'
import { Changes } from './changes.js'
import { OpenSessions } from './open-sessions.js'
import { registerRoutes } from './routes.js'
import { Troubles } from './troubles.js'

export const name = 'sessionfs'

/** @param {Dsh.HostContext} ctx */
export function apply(ctx) {
  const binary = new Binary(ctx)
  const sessions = new OpenSessions(ctx)
  const troubles = new Troubles(binary, sessions)
  const changes = new Changes(ctx, binary, sessions, troubles)
  ctx.inject(['agents'], (scope) => sessions.keepHandles(scope))
  ctx.inject(['connection'], (scope) => registerRoutes(scope.connection, troubles, changes))
}
