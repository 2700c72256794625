// The cards that the banner and the list are made of. Text from a log is only ever a child of an element, so React
// shows it as text.
window.__ModuleLoader__.load({
  id: 'dsh-sessionfs',
  chunk: 'client.cards.js',
  /** @returns {Page.Cards} */
  factory(require) {
    const { createElement: h, Fragment, useId, useState } = require('react')
    const {
      Button,
      IconCheckOutlineRegular,
      IconWarningOutlineRegular,
    } = require('@deepseek-ai/dsh-client-ui-primitives')
    /** More notes than this are shown only among the details. */
    const MOST_NOTES = 3

    /**
     * Returns the words for `key` in the page's language, or nothing if that language has none.
     * @param {Dsh.Translate} t
     * @param {string} key
     * @param {Record<string, string>} [values]
     */
    function wordsFor(t, key, values) {
      const words = t(key, values)
      return words === key ? undefined : words
    }

    /**
     * Returns the binary's sentence about a session, translated if the page's language has words for both its halves.
     * @param {Sessionfs.Diagnosis} diagnosis
     * @param {Dsh.Translate} t
     */
    function sentenceOf({ sentence, effect, cause, subject = '' }, t) {
      const because = wordsFor(t, `cause.${cause}`, { subject })
      return (because && wordsFor(t, `effect.${effect}`, { because })) ?? sentence
    }

    /** @type {Page.Cards['Card']} */
    function Card({ tone, heading, buttons, children }) {
      return h(
        'div',
        { className: 'sessionfs-card', 'data-tone': tone },
        h(
          'span',
          { className: 'sessionfs-icon', 'aria-hidden': true },
          h(tone === 'done' ? IconCheckOutlineRegular : IconWarningOutlineRegular, { size: 16 }),
        ),
        h('div', { className: 'sessionfs-text' }, h('p', { className: 'sessionfs-heading' }, heading), children),
        h('div', { className: 'sessionfs-buttons' }, buttons),
      )
    }

    /**
     * A busy button is not `disabled`, because it would then lose the keyboard's focus.
     * @type {Page.Cards['Action']}
     */
    function Action({ label, isPrimary, isBusy, onClick }) {
      const variant = isPrimary ? 'primary' : 'outline'
      return h(Button, { variant, size: 'sm', 'aria-disabled': isBusy, onClick: () => isBusy || onClick() }, label)
    }

    /** @param {{ notes: Routes.Note[], t: Dsh.Translate }} props */
    function Notes({ notes, t }) {
      const item = (/** @type {Routes.Note} */ { effect, message, count }, /** @type {number} */ key) =>
        h('li', { key }, t(`note.${effect}`, { message }), count > 1 && t('note.count', { count }))
      return notes.length > 0 && h('ul', null, notes.map(item))
    }

    /**
     * Says what a choice loses, and what the binary's dry run of it changed.
     * @param {{ choice: Routes.Choice, t: Dsh.Translate }} props
     */
    function Consequences({ choice: { kind, notes, command, needsTerminal }, t }) {
      const isLossy = notes.some(({ effect }) => effect === 'lost')
      const loses = needsTerminal ? t('choice.inTerminal') : wordsFor(t, isLossy ? 'loses.mend.some' : `loses.${kind}`)
      return h(
        Fragment,
        null,
        loses && h('p', null, loses),
        (needsTerminal || !loses || kind === 'mkdir') && h('pre', null, command),
        h(Notes, { notes: notes.slice(0, MOST_NOTES), t }),
      )
    }

    /** @param {{ choices: Routes.Choice[], chosen?: Routes.Choice, choose(key: string): void, t: Dsh.Translate }} props */
    function Choices({ choices, chosen, choose, t }) {
      const name = useId()
      const option = (/** @type {Routes.Choice} */ choice) =>
        h(
          'label',
          { key: choice.key, className: 'sessionfs-choice' },
          h('input', {
            type: 'radio',
            name,
            checked: choice === chosen,
            disabled: choice.needsTerminal,
            onChange: () => choose(choice.key),
          }),
          h(
            'div',
            null,
            h('p', { className: 'sessionfs-purpose' }, purposeOf(choice, t)),
            h(Consequences, { choice, t }),
          ),
        )
      return h('div', { role: 'radiogroup', 'aria-label': t('choice.group') }, choices.map(option))
    }

    /**
     * @param {Routes.Choice} choice
     * @param {Dsh.Translate} t
     */
    function purposeOf({ kind, purpose }, t) {
      return wordsFor(t, `purpose.${kind}`, { purpose }) ?? purpose
    }

    /** @param {{ trouble: Routes.Trouble, notes: Routes.Note[], t: Dsh.Translate }} props */
    function Details({ trouble: { problems, path }, notes, t }) {
      const item = (/** @type {Sessionfs.Problem} */ { line, rule, message }, /** @type {number} */ key) =>
        h('li', { key }, t('details.problem', { line, rule, message }))
      return h(
        'details',
        null,
        h('summary', null, t('details')),
        h('ul', null, problems.map(item)),
        h(Notes, { notes, t }),
        h('pre', null, path),
      )
    }

    /** @type {Page.Cards['TroubleCard']} */
    function TroubleCard({ trouble, isNamed, actions, t }) {
      const [chosenKey, choose] = useState('')
      const { choices, state, reason } = trouble
      const runnable = choices.filter((choice) => !choice.needsTerminal)
      const chosen = runnable.find(({ key }) => key === chosenKey) ?? runnable[0]
      const only = choices.length === 1 ? choices[0] : undefined
      const worksForNow = trouble.isOpen && trouble.diagnosis.effect === 'will-not-open'
      const sentence = sentenceOf(trouble.diagnosis, t)
      const repair = () => actions.run('repair', { trouble: trouble.key, choice: chosen?.key })
      return h(
        Card,
        {
          tone: state === 'broken' && !worksForNow ? 'error' : 'warning',
          heading: isNamed ? (trouble.title ?? trouble.id ?? t('list.unnamed')) : sentence,
          buttons:
            chosen && h(Action, { label: t('repair'), isPrimary: true, isBusy: actions.isBusy, onClick: repair }),
        },
        isNamed && h('p', { className: 'sessionfs-purpose' }, sentence),
        worksForNow && h('p', null, t('worksForNow')),
        only?.purpose && h('p', { className: 'sessionfs-purpose' }, purposeOf(only, t)),
        only && h(Consequences, { choice: only, t }),
        choices.length > 1 && h(Choices, { choices, chosen, choose, t }),
        choices.length === 0 && h('p', null, t('noRepair', { reason: reason ?? '' })),
        h(Details, { trouble, notes: chosen?.notes.slice(MOST_NOTES) ?? [], t }),
      )
    }

    /** @type {Page.Cards['ChangeCard']} */
    function ChangeCard({ change, heading, actions, t }) {
      const [wasClicked, setClicked] = useState(false)
      const mayDropTurns = wasClicked && actions.failure?.code === 'newer-turns'
      const undo = () => {
        setClicked(true)
        actions.run('undo', { change: change.key, mayDropTurns })
      }
      const buttons = h(
        Fragment,
        null,
        h(Action, { label: t(mayDropTurns ? 'undo.anyway' : 'undo'), isBusy: actions.isBusy, onClick: undo }),
        h(Action, {
          label: t('dismiss'),
          isBusy: actions.isBusy,
          onClick: () => actions.run('dismiss', { change: change.key }),
        }),
      )
      return h(Card, { tone: 'done', heading, buttons })
    }

    /** @type {Page.Cards['FailureCard']} */
    function FailureCard({ failure: { code, detail }, buttons, t }) {
      return h(Card, { tone: 'warning', heading: t(`failure.${code}`), buttons }, detail && h('pre', null, detail))
    }

    return { Action, Card, ChangeCard, FailureCard, TroubleCard }
  },
})
