// How the files in client/ fit together. DSH's loader runs each as a plain script that registers a factory.
declare namespace Page {
  /** A value that the host was asked for, or the reason why there is none. */
  type Answer<T> = { value: T; failure?: undefined } | { value?: undefined; failure: Routes.Failure }

  /** What a view may ask of the host half and of DSH's page. */
  interface Host {
    status(sessionId?: string): Promise<Answer<Routes.Status>>
    /** Asks for a change, and then has the page read the changed sessions again. */
    change(route: string, request: object): Promise<Answer<Routes.Done>>
    release(sessionId?: string): Promise<Answer<Routes.Done>>
    /** Calls the listener whenever a turn of the session ends, and returns the function that stops that. */
    onTurnEnd(sessionId: string, listener: () => void): () => void
  }

  interface Views {
    Banner: Dsh.View<Dsh.SessionProps>
    ReleaseButton: Dsh.View<Dsh.SessionProps>
    List: Dsh.View<{ t: Dsh.Translate }>
    ListIcon: Dsh.Icon
  }

  /** The state of a view's requests for changes. */
  interface Actions {
    isBusy: boolean
    failure?: Routes.Failure
    run(route: string, request: object): void
  }

  interface Cards {
    Card: Dsh.View<
      React.PropsWithChildren<{ tone: 'error' | 'warning' | 'done'; heading: string; buttons?: React.ReactNode }>
    >
    Action: Dsh.View<{ label: string; isPrimary?: boolean; isBusy?: boolean; onClick(): void }>
    TroubleCard: Dsh.View<{ trouble: Routes.Trouble; isNamed: boolean; actions: Actions; t: Dsh.Translate }>
    ChangeCard: Dsh.View<{ change: Routes.Change; heading: string; actions: Actions; t: Dsh.Translate }>
    FailureCard: Dsh.View<{ failure: Routes.Failure; buttons?: React.ReactNode; t: Dsh.Translate }>
  }

  interface Chunks {
    './client.cards.js': Cards
    './client.styles.js': { css: string }
    './client.views.js': { createViews(host: Host, cards: Cards): Views }
    './client.words.js': { en: Record<string, string>; zh: Record<string, string> }
  }

  interface Require {
    (name: 'react'): typeof React
    (name: '@deepseek-ai/dsh-client-ui-primitives'): typeof import('@deepseek-ai/dsh-client-ui-primitives')
    async<Name extends keyof Chunks>(name: Name): Promise<Chunks[Name]>
  }
}

interface Window {
  __ModuleLoader__: { load(module: { id: string; chunk?: string; factory(require: Page.Require): object }): void }
}
