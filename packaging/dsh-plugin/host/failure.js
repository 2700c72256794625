/** A reason why a request was not carried out. The page has a sentence for each code, which says what to do instead. */
export class Failure extends Error {
  /**
   * @param {Routes.FailureCode} code
   * @param {string} [detail] The page shows this text under that sentence.
   */
  constructor(code, detail = '') {
    super(detail)
    this.code = code
  }
}
