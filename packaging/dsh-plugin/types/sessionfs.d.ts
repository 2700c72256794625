// The parts of the binary's JSON that the plugin reads. docs/rules.md and docs/repair.md describe all of it.
declare namespace Sessionfs {
  type State = 'sound' | 'stuck' | 'broken'

  interface Diagnosis {
    sentence: string
    effect: string
    cause: string
    subject?: string
  }

  interface Suggestion {
    purpose: string
    command: string
    argv: string[]
    /** The user must complete the command, or work in the editor that it opens. */
    needs_user?: boolean
  }

  interface Problem {
    rule: string
    severity: 'error' | 'warning'
    line: number
    message: string
  }

  interface Note {
    effect: 'mended' | 'made-up' | 'lost'
    message: string
    count: number
  }

  /** A line of `check --json`. */
  interface Report {
    path: string
    id: string | null
    title: string | null
    state: State
    diagnosis?: Diagnosis
    problems: Problem[]
  }

  /** A line of `repair --json`. */
  interface Outcome {
    path: string
    id: string | null
    status: 'sound' | 'repaired' | 'left' | 'busy'
    created: string | null
    moved_to: string | null
    quarantined: boolean
    reason: string | null
    notes: Note[]
    choices: Suggestion[]
  }

  /** A line of `history --json`. */
  interface Receipt {
    run: string
    action: string
    undone: boolean
  }

  /** A line of `ls --json`. */
  interface Listed {
    id: string
    turns: number
  }
}
