// What the host half tells the page. The page answers with the `key` of a thing, never with a path or a command.
declare namespace Routes {
  /** A note of the binary, or else what becomes of the file. */
  type Note = Sessionfs.Note | { effect: 'created' | 'moved' | 'quarantined'; message: string; count: 1 }

  /** One way out of a trouble. */
  interface Choice {
    key: string
    /** This is `mend` for the repair that needs no decision, and otherwise the command's name, such as `hide`. */
    kind: string
    purpose: string
    /** This is the command as the user could paste it. */
    command: string
    needsTerminal: boolean
    /** The binary's dry run said that these things would change. */
    notes: Note[]
  }

  /** A log that is broken or stuck. */
  interface Trouble {
    key: string
    id: string | null
    title: string | null
    path: string
    state: Sessionfs.State
    diagnosis: Sessionfs.Diagnosis
    /** DSH has the session in memory, so it goes on working even if its log is broken. */
    isOpen: boolean
    problems: Sessionfs.Problem[]
    /** This says why the binary will not repair it unasked. */
    reason: string | null
    choices: Choice[]
  }

  /** A change that the plugin made, and can take back. */
  interface Change {
    key: string
    titles: string[]
  }

  interface Status {
    troubles: Trouble[]
    changes: Change[]
  }

  /** The answer to a POST. */
  interface Done {
    /** The page must read these sessions again. */
    ids: string[]
    /** A part of DSH has started only now, so the whole page must be loaded again. */
    needsReload?: true
  }

  type FailureCode = 'missing' | 'slow' | 'failed' | 'working' | 'held' | 'changed' | 'newer-turns' | 'bad-request'

  interface Failure {
    code: FailureCode
    detail: string
  }
}
