// Reports QUnit's tests, and skips those that were not asked for.
'use strict'
const { Test } = require('./report.js')
const { end, whenLoaded } = require('./in-turn.js')

module.exports = (path, isModule) => {
  const QUnit = (global.QUnit = require('qunit'))
  Object.assign(QUnit.config, { autostart: false, reorder: false })
  let current = null

  const register = QUnit.test
  QUnit.test = Object.assign((title, body) => {
    const test = new Test(path, [QUnit.config.currentModule.name], title)
    if (!test.isWanted) return
    register(title, function (assert) {
      current = test
      test.start()
      return body.call(this, assert)
    })
  }, register)
  QUnit.log((assertion) => {
    if (current && !assertion.result) current.record('failed', assertion.message || 'an assertion failed')
  })
  QUnit.testDone(() => {
    if (!current) return
    current.record('passed')
    current.finish()
    current = null
  })
  QUnit.done(end)
  whenLoaded(path, isModule).then(() => QUnit.start())
}
