// The parts of DSH that the plugin uses. DSH promises none of them, so a member that some release lacks is optional.
declare module '@deepseek-ai/dsh-session' {
  export const KNOWN_SESSION_EVENT_TYPES: Set<string> | undefined
}

declare namespace Dsh {
  interface Agent {
    id: string
    status: string
    phase?: { kind: string }
    session: { header: { parentSession?: string; origin?: string } }
  }

  interface AgentHandle {
    agent: Agent
    dispose(): Promise<void>
  }

  interface Route {
    path: string
    methods: string[]
    requestBody: 'buffered'
    fetch(request: Request): Promise<Response>
  }

  interface Services {
    agents: { get(id: string): Agent | undefined; list(): Agent[] }
    connection: { fetch: { register(route: Route): unknown } }
    loader: {
      entries(): Iterable<{ options: { name: string }; fiber?: { restart(): Promise<void> } }>
      await(): Promise<void>
    }
    sessions: { flush(session: Agent['session']): Promise<void> }
    sessionPersistence: { root?: string; locate?(header: object): { path: string } | undefined }
    sessionProjectionCache: { table?: { delete(id: string): Promise<unknown> } }
    workspaceRegistry: object
  }

  interface HostContext {
    get<Name extends keyof Services>(name: Name): Services[Name] | undefined
    inject<Name extends keyof Services>(names: Name[], use: (ctx: HostContext & Pick<Services, Name>) => void): void
    effect(start: () => () => void): void
    waterfall(event: string, subject: object, last: () => Promise<never[]>): Promise<{ kind: string }[]>
    logger: { warn(message: string): void }
  }

  type Translate = (key: string, values?: Record<string, string | number>) => string

  interface SessionSnapshot {
    openState: 'cold' | 'loading' | 'open' | 'error'
    running: boolean
    blank: boolean
    /** The host has let go of the session since this page opened it. */
    removed: boolean
  }

  interface PageContext {
    effect(start: () => () => void): void
    locale: {
      register(name: string, words: Record<string, Record<string, string>>): () => void
      bind(name: string): Translate
    }
    layout: { selectPanel(id: string | null): void }
    remote: { $on(event: 'api-session/status', listener: (id: string, isRunning: boolean) => void): () => void }
    sessions: {
      refresh(): Promise<void>
      binding(id: string): { session: { getSnapshot(): SessionSnapshot; resync(): Promise<void> } } | undefined
    }
    slots: {
      inject(name: string, fill: () => unknown): void
      register(entry: { name: string; [option: string]: unknown }, component: Dsh.View<never>): unknown
    }
  }

  /** A slot in a conversation gives these to its component. */
  interface SessionProps {
    sessionId: string
    useSession<T>(select: (snapshot: SessionSnapshot) => T): T
    t: Translate
  }

  type View<Props> = (props: Props) => React.ReactNode
  type Icon = View<{ size?: number }>
}

declare module '@deepseek-ai/dsh-client-ui-primitives' {
  export const Button: Dsh.View<React.ComponentProps<'button'> & { variant?: 'primary' | 'outline'; size?: 'sm' }>
  export const Tooltip: Dsh.View<React.PropsWithChildren<{ label: string; side?: string; delayMs?: number }>>
  export const IconCheckOutlineRegular: Dsh.Icon
  export const IconChecklistOutlineRegular: Dsh.Icon
  export const IconEditOutlineRegular: Dsh.Icon
  export const IconWarningOutlineRegular: Dsh.Icon
}
