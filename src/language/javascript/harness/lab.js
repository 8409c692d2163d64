// Runs a file of lab's tests. lab itself runs them only from its own program, so this stands in for its `script`.
'use strict'
const Module = require('module')
const { Test } = require('./report.js')
const { end, runTest, whenLoaded } = require('./in-turn.js')

const newGroup = (titles) => ({ titles, children: [], before: [], beforeEach: [], afterEach: [], after: [] })
const root = newGroup([])
let current = root
// Up to version 14, a test or a hook is given a function to call when it is done.
let passesDone = false

function declareGroup(isSkipped) {
  return (title, ...rest) => {
    const parent = current
    current = { ...newGroup([...parent.titles, title]), isSkipped: isSkipped || parent.isSkipped }
    parent.children.push(current)
    rest.pop()()
    current = parent
  }
}

function declareTest(isSkipped) {
  return (title, ...rest) => {
    const body = rest.find((part) => typeof part === 'function')
    const options = rest.find((part) => typeof part === 'object') || {}
    current.children.push({ title, body, isSkipped: isSkipped || current.isSkipped || options.skip || !body })
  }
}

function script(library) {
  const members = { expect: library.expect }
  const withModifiers = (declare) => Object.assign(declare(false), { only: declare(false), skip: declare(true) })
  for (const name of ['experiment', 'describe', 'suite']) members[name] = withModifiers(declareGroup)
  for (const name of ['test', 'it']) members[name] = withModifiers(declareTest)
  for (const name of ['before', 'beforeEach', 'afterEach', 'after']) members[name] = (...rest) => current[name].push(rest.pop())
  return members
}

async function call(body, context) {
  if (passesDone && body.length > 0) {
    return new Promise((resolve, reject) => body((error) => (error ? reject(error) : resolve()), () => {}))
  }
  const counters = []
  function mustCall(called, expected) {
    const counter = { expected, calls: 0 }
    counters.push(counter)
    return function (...values) {
      counter.calls += 1
      return called.apply(this, values)
    }
  }
  const flags = { context, note() {}, mustCall }
  try {
    await body(flags)
    const wrong = counters.find((counter) => counter.calls !== counter.expected)
    if (wrong) throw new Error(`a function had to be called ${wrong.expected} times, and was called ${wrong.calls} times`)
  } finally {
    if (flags.onCleanup) await flags.onCleanup()
  }
}

async function callEach(hooks, context) {
  for (const hook of hooks) await call(hook, context)
}

// `groups` are those around `group`, the outermost first.
async function runGroup(path, group, groups, context) {
  const around = [...groups, group]
  await callEach(group.before, context)
  for (const child of group.children) {
    if (child.children) {
      await runGroup(path, child, around, { ...context })
      continue
    }
    const test = new Test(path, group.titles, child.title)
    if (!test.isWanted || child.isSkipped) {
      test.finish()
      continue
    }
    await runTest(test, async () => {
      const own = { ...context }
      await callEach(around.flatMap((outer) => outer.beforeEach), own)
      try {
        await call(child.body, own)
      } finally {
        await callEach(around.flatMap((outer) => outer.afterEach), own)
      }
    })
  }
  await callEach(group.after, context)
}

module.exports = (path, isModule) => {
  const load = Module._load
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest)
    if (request === 'lab' || request === '@hapi/lab') {
      passesDone = parseInt(require(`${request}/package.json`).version) < 15
      loaded.script = () => script(loaded)
    }
    return loaded
  }
  whenLoaded(path, isModule)
    .then(() => runGroup(path, root, [], {}))
    .then(end)
}
