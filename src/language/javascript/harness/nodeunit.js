// Runs the tests that a file exports, as nodeunit does. Each gets Node's assertions, and calls `done`.
'use strict'
const assert = require('assert')
const { Test } = require('./report.js')
const { end, runTest, whenLoaded } = require('./in-turn.js')

const ASSERTIONS = { ...assert, equals: assert.equal, same: assert.deepEqual }
const HOOKS = ['setUp', 'tearDown']

// A failed assertion does not throw into the test, which may have made it within a callback of the project's.
function call(body, state) {
  return new Promise((resolve, reject) => {
    let expected = null
    let made = 0
    const test = {
      expect: (count) => (expected = count),
      done(error) {
        if (error) reject(error)
        else if (expected !== null && expected !== made) reject(new Error(`${made} of ${expected} assertions ran`))
        else resolve()
      }
    }
    for (const name of Object.keys(ASSERTIONS)) {
      test[name] = (...values) => {
        made += 1
        try {
          ASSERTIONS[name](...values)
        } catch (error) {
          reject(error)
        }
      }
    }
    body.call(state, Object.freeze(test))
  })
}

const callHook = (hook, state) =>
  new Promise((resolve, reject) => (hook ? hook.call(state, (error) => (error ? reject(error) : resolve())) : resolve()))

// `groups` are the objects around the tests, outermost first.
async function runGroup(path, titles, groups) {
  for (const [title, member] of Object.entries(groups[groups.length - 1])) {
    if (HOOKS.includes(title) || !member) continue
    if (typeof member === 'object') await runGroup(path, [...titles, title], [...groups, member])
    if (typeof member !== 'function') continue
    const test = new Test(path, titles, title)
    if (!test.isWanted) continue
    await runTest(test, async () => {
      const state = {}
      for (const group of groups) await callHook(group.setUp, state)
      try {
        await call(member, state)
      } finally {
        for (const group of [...groups].reverse()) await callHook(group.tearDown, state)
      }
    })
  }
}

module.exports = (path, isModule) => {
  whenLoaded(path, isModule)
    .then((exported) => runGroup(path, [], [exported]))
    .then(end)
}
