// The plugin's places in DSH's page: the banner above the input, the button in a conversation's header, and the list.
window.__ModuleLoader__.load({
  id: 'dsh-sessionfs',
  chunk: 'client.views.js',
  /** @returns {Page.Chunks['./client.views.js']} */
  factory(require) {
    const { createElement: h, useCallback, useEffect, useRef, useState } = require('react')
    const {
      Button,
      IconChecklistOutlineRegular,
      IconEditOutlineRegular,
      Tooltip,
    } = require('@deepseek-ai/dsh-client-ui-primitives')

    /** @type {Page.Chunks['./client.views.js']['createViews']} */
    function createViews(host, { Action, Card, ChangeCard, FailureCard, TroubleCard }) {
      /** The header's button tells the banner of its session why a release was refused. */
      const refusedReleases = new EventTarget()
      /** A missing binary concerns every session, so the user closes that notice once for all of them. */
      const dismissedFailures = new Set()

      /**
       * Keeps the status of one session, or of all, and runs the changes that the user asks for.
       * @param {string} [sessionId]
       */
      function useStatus(sessionId) {
        const [status, setStatus] = useState(/** @type {Page.Answer<Routes.Status> | undefined} */ (undefined))
        const [failure, setFailure] = useState(/** @type {Routes.Failure | undefined} */ (undefined))
        const [isBusy, setBusy] = useState(false)
        const [newestRequest, region] = [useRef(0), useRef(/** @type {HTMLElement | null} */ (null))]

        const refresh = useCallback(async () => {
          const request = ++newestRequest.current
          const answer = await host.status(sessionId)
          if (request === newestRequest.current) setStatus(answer)
        }, [sessionId])

        /** @param {() => Promise<Page.Answer<unknown>>} work */
        async function busyWith(work) {
          setBusy(true)
          const answer = await work()
          await refresh()
          setFailure(answer.failure)
          setBusy(false)
          // The button that had the focus is usually gone now, and the next Tab should reach what took its place.
          region.current?.focus()
        }
        /** @type {Page.Actions} */
        const actions = { isBusy, failure, run: (route, request) => busyWith(() => host.change(route, request)) }
        return { status, refresh, actions, busyWith, setFailure, region }
      }

      /** @param {Dsh.SessionProps} props */
      function SessionBanner({ sessionId, useSession, t }) {
        const openState = useSession((session) => session.openState)
        const isBlank = useSession((session) => session.blank)
        const isReleased = useSession((session) => session.removed)
        const { status, refresh, actions, setFailure, region } = useStatus(sessionId)
        const [, redraw] = useState({})

        const isWorthChecking = openState === 'error' || (openState === 'open' && !isBlank)
        useEffect(() => void (isWorthChecking && refresh()), [isWorthChecking, openState, isReleased])
        useEffect(
          () =>
            host.onTurnEnd(sessionId, () => {
              setFailure(undefined)
              refresh()
            }),
          [],
        )
        useEffect(() => {
          const show = (/** @type {Event} */ event) => setFailure(/** @type {CustomEvent} */ (event).detail)
          refusedReleases.addEventListener(sessionId, show)
          return () => refusedReleases.removeEventListener(sessionId, show)
        }, [])

        // A session that has no log yet cannot be checked. That is worth saying only if DSH cannot open it either.
        const isNoteworthy = (/** @type {Routes.Failure} */ { code }) =>
          openState === 'error' || (code !== 'failed' && !dismissedFailures.has(code))
        const failure =
          actions.failure ?? (status?.failure && isNoteworthy(status.failure) ? status.failure : undefined)
        const dismiss = () => {
          dismissedFailures.add(status?.failure?.code)
          setFailure(undefined)
          redraw({})
        }
        const reopen = () => actions.run('release', { session: sessionId })
        const { troubles = [], changes = [] } = status?.value ?? {}
        const cards = [
          failure &&
            h(FailureCard, {
              key: 'failure',
              failure,
              t,
              buttons:
                (actions.failure || openState !== 'error') && h(Action, { label: t('dismiss'), onClick: dismiss }),
            }),
          ...troubles.map((trouble) => h(TroubleCard, { key: trouble.key, trouble, isNamed: false, actions, t })),
          ...(isReleased && !actions.isBusy ? [] : changes).map((change) => {
            const heading = t(troubles.length > 0 ? 'changed.earlier' : 'changed')
            return h(ChangeCard, { key: change.key, change, heading, actions, t })
          }),
          isReleased &&
            !actions.isBusy &&
            h(
              Card,
              {
                key: 'released',
                tone: 'done',
                heading: t('released'),
                buttons: h(Action, { label: t('reopen'), isPrimary: true, onClick: reopen }),
              },
              h('p', null, t('released.next')),
            ),
        ].filter(Boolean)
        const attributes = {
          'aria-label': t('list.title'),
          'aria-live': 'polite',
          'aria-busy': actions.isBusy,
          tabIndex: -1,
        }
        return h('section', { className: 'sessionfs-banner', ref: region, ...attributes }, cards)
      }

      /** @param {Dsh.SessionProps} props */
      function ReleaseButton({ sessionId, useSession, t }) {
        const isHeld = useSession((session) => session.openState === 'open' && !session.removed && !session.blank)
        const release = async () => {
          const { failure } = await host.release(sessionId)
          refusedReleases.dispatchEvent(new CustomEvent(sessionId, { detail: failure }))
        }
        const button = h(
          Button,
          { size: 'sm', 'aria-label': t('release'), onClick: release },
          h(IconEditOutlineRegular, { size: 14 }),
        )
        return isHeld && h(Tooltip, { label: t('release'), side: 'bottom', delayMs: 500 }, button)
      }

      /** @param {{ t: Dsh.Translate }} props */
      function List({ t }) {
        const { status, refresh, actions, busyWith, region } = useStatus()
        const [areAllReleased, setAllReleased] = useState(false)
        useEffect(() => void refresh(), [])

        const { troubles = [], changes = [] } = status?.value ?? {}
        const { isBusy } = actions
        const failure = actions.failure ?? status?.failure
        const releaseAll = async () => {
          const answer = await host.release()
          setAllReleased(!answer.failure)
          return answer
        }
        const buttons = h(
          'div',
          { className: 'sessionfs-buttons' },
          h(Action, { label: t('list.checkAgain'), isBusy, onClick: () => busyWith(async () => ({ value: null })) }),
          h(Action, { label: t('list.releaseAll'), isBusy, onClick: () => busyWith(releaseAll) }),
          troubles.some(({ choices }) => choices[0]?.kind === 'mend') &&
            h(Action, {
              label: t('list.repairAll'),
              isPrimary: true,
              isBusy,
              onClick: () => actions.run('repair-all', {}),
            }),
        )
        const headingOf = (/** @type {Routes.Change} */ { titles }) =>
          titles.length === 1
            ? t('list.changedOne', { title: titles.join() })
            : t('list.changed', { count: titles.length })
        const count = troubles.length
        const summary = !status ? 'list.checking' : count === 0 ? 'list.none' : count === 1 ? 'list.one' : 'list.many'
        return h(
          'section',
          {
            className: 'sessionfs-list',
            'aria-label': t('list.title'),
            'aria-busy': isBusy || !status,
            tabIndex: -1,
            ref: region,
          },
          h(
            'header',
            null,
            h(
              'div',
              null,
              h('h1', null, t('list.title')),
              h('p', { role: 'status' }, !status?.failure && t(summary, { count })),
            ),
            buttons,
          ),
          failure && h('div', { role: 'alert' }, h(FailureCard, { failure, t })),
          areAllReleased && h(Card, { tone: 'done', heading: t('list.released') }),
          changes.map((change) => h(ChangeCard, { key: change.key, change, heading: headingOf(change), actions, t })),
          troubles.map((trouble) => h(TroubleCard, { key: trouble.key, trouble, isNamed: true, actions, t })),
          h('footer', null, t('list.footer')),
        )
      }

      return {
        // The key gives each session a banner of its own, so that nothing about one session is shown above another.
        Banner: (props) => h(SessionBanner, { ...props, key: props.sessionId }),
        ReleaseButton,
        List,
        ListIcon: ({ size }) => h(IconChecklistOutlineRegular, { size }),
      }
    }

    return { createViews }
  },
})
