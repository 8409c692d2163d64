// Reports the vows of a file. Vows tells only of their results, and runs them all whichever were asked for.
'use strict'
const { Test } = require('./report.js')
const { end, guardAssertions, whenLoaded } = require('./in-turn.js')

const OUTCOMES = { honored: 'passed', broken: 'failed', errored: 'failed', pending: 'skipped' }

module.exports = (path, isModule) => {
  // The two modules import each other, and work only when loaded in this order.
  require('vows')
  const { Suite } = require('vows/lib/vows/suite')
  const checkAssertions = guardAssertions()
  const suites = new Set()
  const { run } = Suite.prototype

  // A file may run its suites itself, or export them. Either way they are only collected, and run below.
  for (const name of ['run', 'export', 'exportTo']) {
    Suite.prototype[name] = function () {
      suites.add(this)
      return this
    }
  }
  Suite.prototype.report = function ([event, vow]) {
    if (event !== 'vow') return
    const test = new Test(path, [this.subject, vow.context || ''], vow.title)
    test.record(OUTCOMES[vow.status], vow.exception || undefined)
    checkAssertions(test)
    test.finish()
  }
  whenLoaded(path, isModule).then(async () => {
    for (const suite of suites) await new Promise((resolve) => run.call(suite, {}, resolve))
    end()
  })
}
