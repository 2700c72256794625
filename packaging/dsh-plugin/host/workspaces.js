// If DSH starts while one log stops it from listing its sessions, its service for workspaces fails, and all that depends
// on that service waits for it. DSH never tries again by itself, so its sidebar would stay empty after a repair.

/**
 * Starts that service again if it has failed. Returns whether it has come up, in which case the page must be reloaded.
 * @param {Dsh.HostContext} ctx
 */
export async function restartFailedWorkspaces(ctx) {
  const loader = ctx.get('loader')
  if (!loader || ctx.get('workspaceRegistry')) return false
  try {
    await [...loader.entries()].find(({ options }) => options.name === '@deepseek-ai/dsh-workspace')?.fiber?.restart()
    await loader.await()
  } catch {
    // Another log may still be in the way, and the plugin's list shows that log.
  }
  return ctx.get('workspaceRegistry') !== undefined
}
