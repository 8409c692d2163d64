// A reporter for mocha, which also takes out the tests that were not asked for.
'use strict'
const report = require('./report.js')
const later = setImmediate
const path = process.argv[process.argv.length - 1]
const isShared = report.job.selection.harmless.length > 0

// Of a file that does not load, mocha tells only the console; or, in older versions, nobody.
process.on('uncaughtExceptionMonitor', (error) => report.uncollected(path, error))
const { error: print } = console
console.error = (...parts) => {
  report.uncollected(path, parts[parts.length - 1])
  print(...parts)
}

module.exports = function Reporter(runner) {
  console.error = print
  const tests = new Map()
  let current = null

  function prune(suite, titles) {
    suite.bail(false)
    suite.tests = suite.tests.filter((node) => {
      tests.set(node, new report.Test(process.argv.includes(node.file) && isShared ? node.file : path, titles, node.title))
      return tests.get(node).isWanted
    })
    suite.suites.forEach((inner) => prune(inner, [...titles, inner.title]))
  }

  // With `--delay`, the suites are not there until the root starts.
  runner.once('suite', () => prune(runner.suite, []))
  // A retry is a copy of its test.
  const testOf = (node) => tests.get(node) || current
  // The hooks that follow each test may still object, so a test is over only when something else begins.
  const finish = () => current && current.finish()
  const isAroundEach = (hook) => /^"(before|after) each"/.test(hook.title)
  runner.on('test', (node) => {
    if (tests.has(node)) finish()
    current = testOf(node)
    if (current) current.start()
  })
  runner.on('pass', (node) => testOf(node) && testOf(node).record('passed'))
  runner.on('pending', (node) => tests.has(node) && tests.get(node).finish())
  runner.on('hook', (hook) => isAroundEach(hook) || finish())
  runner.on('suite end', finish)
  runner.on('fail', (node, error) => {
    console.error(`${node.title}:`, error)
    if (node.type === 'hook') report.uncollected(path, error)
    if (testOf(node)) testOf(node).record(node.type === 'hook' ? 'errored' : 'failed', error)
  })
  runner.on('end', () => {
    finish()
    later(() => process.exit(report.hasFailures ? 1 : 0))
  })
}
