// Reports tape's tests and subtests, each by its own assertions. Left alone, tape ends a file at the first throw.
'use strict'
const { existsSync } = require('fs')
const { Test } = require('./report.js')
const { nextTick } = process
const later = setImmediate

module.exports = (path) => {
  const tape = require('tape')
  // It replaces the method that we wrap, so it has to come first.
  if (existsSync('/node_modules/blue-tape')) require('blue-tape')
  const { run } = tape.Test.prototype
  const parents = new Map()
  const homes = new Map()
  const running = []
  const ended = []
  // An assertion may still follow the one that completes a plan.
  const flush = () => ended.splice(0).forEach((test) => test.finish())

  function abort({ t, test }, error) {
    test.record('failed', error)
    if (!t.ended) t.end()
  }

  tape.Test.prototype.run = function () {
    flush()
    const entry = { t: this, test: new Test(homes.get(this) || path, parents.get(this) || [], this.name) }
    const { test } = entry
    const body = this._cb
    if (!test.isWanted && !test.holdsAWantedTest()) {
      this._cb = (t) => t.end()
      return run.call(this)
    }
    if (body && !this._skip) {
      if (!this._todo) test.record('passed')
      this._cb = (t) => {
        try {
          return body.call(t, t)
        } catch (error) {
          abort(entry, error)
        }
      }
    }
    this.on('test', (subtest) => {
      parents.set(subtest, test)
      homes.set(subtest, homes.get(this))
    })
    this.on('result', (result) => {
      if (typeof result === 'object' && !result.ok && !result.skip && !result.todo) test.record('failed', result.name)
    })
    this.prependOnceListener('end', () => {
      running.splice(running.indexOf(entry), 1)
      ended.push(test)
      nextTick(flush)
    })
    running.push(entry)
    test.start()
    return run.call(this)
  }

  const blameTheRunningTest = (error) => {
    if (running.length > 0) return abort(running[running.length - 1], error)
    flush()
    console.error(error)
    process.exit(1)
  }
  process.on('uncaughtException', blameTheRunningTest)
  process.on('beforeExit', () => {
    const stuck = running[running.length - 1]
    if (!stuck || stuck.wasAborted === true) return
    stuck.wasAborted = true
    later(() => abort(stuck, 'the test never ended'))
  })

  // Every version of tape listens to a test as soon as it is declared.
  return (other) => {
    const { on } = tape.Test.prototype
    tape.Test.prototype.on = function (...parts) {
      if (!homes.has(this)) homes.set(this, other)
      return on.apply(this, parts)
    }
    require(other)
    tape.Test.prototype.on = on
  }
}
