// The browser half of the plugin. This file connects the views to DSH's page and to the host half.
//
// There is no build step. DSH runs each file of this folder as a plain script, and serves only files that are named
// `client.NAME.js`. types/page.d.ts says what each of them provides.
window.__ModuleLoader__.load({
  id: 'dsh-sessionfs',
  factory(require) {
    const NAME = 'sessionfs'
    /** While this key is in `sessionStorage`, the list is shown again after the page has been reloaded. */
    const RETURNS_TO_LIST = 'sessionfs.returnsToList'

    /**
     * @template T
     * @param {string} route
     * @param {RequestInit} [options]
     * @returns {Promise<Page.Answer<T>>}
     */
    async function ask(route, options) {
      try {
        // The address is relative, because a proxy may serve DSH below a path.
        const response = await fetch(`api/sessionfs/${route}`, options)
        const isOurs = response.headers.get('content-type')?.includes('json')
        const answer = isOurs ? await response.json() : {}
        return answer.value || answer.failure
          ? answer
          : { failure: { code: 'failed', detail: `HTTP ${response.status}` } }
      } catch (error) {
        return { failure: { code: 'failed', detail: String(error) } }
      }
    }

    /**
     * @param {string} route
     * @param {object} request
     * @returns {Promise<Page.Answer<Routes.Done>>}
     */
    function post(route, request) {
      return ask(route, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(request),
      })
    }

    /**
     * Shows these sessions as their logs now are. A page cannot open a session again that the host has let go of, so
     * then the whole page is reloaded. DSH keeps the selected session and the draft of a message across that.
     * @param {Dsh.PageContext} ctx
     * @param {Routes.Done} done
     */
    async function readAgain(ctx, { ids, needsReload }) {
      const shown = ids.flatMap((id) => ctx.sessions.binding(id)?.session ?? [])
      const snapshots = shown.map((session) => session.getSnapshot())
      if (!needsReload && snapshots.every(({ openState, removed }) => openState === 'error' && !removed)) {
        await ctx.sessions.refresh()
        await Promise.all(shown.map((session) => session.resync()))
        return
      }
      if (document.querySelector('.sessionfs-list')) sessionStorage.setItem(RETURNS_TO_LIST, '')
      location.reload()
      // The buttons stay busy until the new page is there.
      await new Promise(() => {})
    }

    /**
     * @param {Dsh.PageContext} ctx
     * @returns {Page.Host}
     */
    function connect(ctx) {
      return {
        status: (sessionId) =>
          ask(sessionId === undefined ? 'status' : `status?session=${encodeURIComponent(sessionId)}`),
        async change(route, request) {
          const answer = await post(route, request)
          if (answer.value) await readAgain(ctx, answer.value).catch(() => location.reload())
          return answer
        },
        async release(sessionId) {
          const answer = await post('release', { session: sessionId })
          // DSH takes a released session off its sidebar until the list is read again.
          await ctx.sessions.refresh()
          return answer
        },
        onTurnEnd: (sessionId, listener) =>
          ctx.remote.$on('api-session/status', (id, isRunning) => id === sessionId && !isRunning && listener()),
      }
    }

    /** @param {Dsh.PageContext} ctx */
    async function apply(ctx) {
      const [words, { css }, cards, { createViews }] = await Promise.all([
        require.async('./client.words.js'),
        require.async('./client.styles.js'),
        require.async('./client.cards.js'),
        require.async('./client.views.js'),
      ])
      ctx.effect(() => ctx.locale.register(NAME, { en: words.en, zh: words.zh }))
      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css })
        document.head.append(style)
        return () => style.remove()
      })

      const views = createViews(connect(ctx), cards)
      /** @type {(slot: string, options: object, view: Dsh.View<never>) => void} */
      const fill = (slot, options, view) =>
        ctx.slots.inject(slot, () => ctx.slots.register({ name: slot, locale: NAME, ...options }, view))
      fill('conversation.input.dock', { id: NAME, order: 50 }, views.Banner)
      fill('conversation.session.header.actions', { id: NAME, order: 50 }, views.ReleaseButton)
      fill('main', { key: NAME }, views.List)
      fill(
        'sidebar.panellist',
        { id: NAME, order: 50, label: () => ctx.locale.bind(NAME)('list.title') },
        views.ListIcon,
      )

      if (sessionStorage.getItem(RETURNS_TO_LIST) !== null) {
        sessionStorage.removeItem(RETURNS_TO_LIST)
        ctx.slots.inject('main', () => ctx.layout.selectPanel(NAME))
      }
    }

    return {
      inject: ['layout', 'locale', 'remote', 'sessions', 'slots'],
      // DSH must start even if its page has changed so much that the plugin cannot.
      apply: (/** @type {Dsh.PageContext} */ ctx) => apply(ctx).catch((error) => console.error('sessionfs:', error)),
    }
  },
})
