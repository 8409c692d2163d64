// Reports Jasmine's specs, in the order in which they are written, and skips those that were not asked for.
'use strict'
const { existsSync, readdirSync } = require('fs')
const { resolve } = require('path')
const { job, Test } = require('./report.js')
const { end, whenLoaded } = require('./in-turn.js')

const HELPERS = 'spec/helpers'
const HELPER_OPTION = '--helper='
const OUTCOMES = { passed: 'passed', failed: 'failed' }

// Adds a test for each spec beneath a suite, by the spec's id.
function collect(path, suite, titles, tests) {
  for (const child of suite.children) {
    if (child.children) collect(path, child, [...titles, child.description], tests)
    else tests.set(child.id, new Test(path, titles, child.description))
    // Version 2 asks the filter as each spec is defined, which is too early, but lets one be switched off afterwards.
    if (!child.children && child.disable && !tests.get(child.id).isWanted) child.disable()
  }
}

module.exports = (path, isModule) => {
  const core = require('jasmine-core')
  const environment = core.boot(core).getEnv()
  for (const name of existsSync(HELPERS) ? readdirSync(HELPERS) : []) {
    if (name.endsWith('.js')) require(resolve(HELPERS, name))
  }
  for (const option of job.options) {
    if (option.startsWith(HELPER_OPTION)) require(resolve(option.slice(HELPER_OPTION.length)))
  }
  const tests = new Map()
  environment.addReporter({
    specStarted: (spec) => tests.get(spec.id).start(),
    specDone(spec) {
      const test = tests.get(spec.id)
      const [failure] = spec.failedExpectations
      test.record(OUTCOMES[spec.status] || 'skipped', failure && failure.message)
      test.finish()
    },
    jasmineDone: end
  })
  const settings = { random: false, specFilter: (spec) => !tests.has(spec.id) || tests.get(spec.id).isWanted }
  // `configure` came with version 3.3.
  if (environment.configure) environment.configure(settings)
  else environment.specFilter = settings.specFilter
  whenLoaded(path, isModule).then(() => {
    collect(path, environment.topSuite(), [], tests)
    environment.execute()
  })
}
