// Stands in for jest's engine, to hear its events from outside the tests' own realm.
'use strict'
const report = require('./report.js')
const circus = require('jest-circus/runner')

function titlesAround(node) {
  return node.parent && node.parent.parent ? [...titlesAround(node.parent), node.parent.name] : []
}

module.exports = async (globalConfig, config, environment, runtime, path, ...rest) => {
  report.send('progress')
  const tests = new Map()
  const inner = environment.handleTestEvent
  environment.handleTestEvent = (event, state) => {
    const node = event.test
    if (event.name === 'test_start' && !tests.has(node)) {
      tests.set(node, new report.Test(path, titlesAround(node), node.name))
      if (!tests.get(node).isWanted) node.mode = 'skip'
    }
    const test = tests.get(node)
    if (!test) return inner && inner.call(environment, event, state)
    if (event.name === 'test_start') test.start()
    if (event.name === 'test_fn_start') test.hasRun = true
    if (event.name === 'test_done' && node.errors.length > 0) {
      const [error] = [].concat(node.errors[0]).filter((part) => part !== undefined)
      test.record(test.hasRun === true ? 'failed' : 'errored', error)
    } else if (event.name === 'test_done' && !node.failing) test.record('passed')
    if (['test_done', 'test_skip', 'test_todo'].includes(event.name)) test.finish()
    return inner && inner.call(environment, event, state)
  }
  try {
    const result = await (circus.default || circus)(globalConfig, config, environment, runtime, path, ...rest)
    if (result.testExecError) report.uncollected(path, result.failureMessage)
    return result
  } catch (error) {
    report.uncollected(path, error)
    throw error
  }
}
