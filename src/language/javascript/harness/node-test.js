// Reports the tests of node:test. A subtest counts towards the test that holds it.
// Its own reporters are told too late to name a test that never yields, so this hooks into its class.
'use strict'
const { createHook } = require('async_hooks')
const { Test } = require('./report.js')

function hookInto(prototype, path) {
  const { run, postRun } = prototype
  const tests = new Map()

  function testOf(node) {
    const suites = []
    for (let outer = node.parent; outer && outer.parent; outer = outer.parent) suites.unshift(outer)
    const isTest = node.parent && Object.getPrototypeOf(node) === prototype
    if (!isTest || suites.some((suite) => Object.getPrototypeOf(suite) === prototype)) return undefined
    if (!tests.has(node)) tests.set(node, new Test(path, suites.map(({ name }) => name), node.name))
    return tests.get(node)
  }

  prototype.run = function (...words) {
    const test = testOf(this)
    if (test && !test.isWanted) Object.assign(this, { fn() {}, skipped: true })
    if (test) test.start()
    return run.apply(this, words)
  }

  prototype.postRun = function (...words) {
    const result = postRun.apply(this, words)
    const test = testOf(this)
    if (!test) return result
    const { error } = this
    const hasRun = error && !['hookFailed', 'cancelledByParent'].includes(error.failureType)
    const failing = (this.subtests || []).find((subtest) => subtest.error) || this
    if (!this.skipped && !this.isTodo && !this.expectFailure) {
      if (this.passed) test.record('passed')
      else test.record(hasRun || this.parent.parent === null ? 'failed' : 'errored', (failing.error || {}).cause || error)
    }
    test.finish()
    return result
  }
}

module.exports = (path) => {
  const watcher = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || resource.constructor.name !== 'Test') return
      watcher.disable()
      hookInto(Object.getPrototypeOf(resource), path)
    }
  })
  watcher.enable()
}
