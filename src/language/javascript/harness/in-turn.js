// What the runners share that load a test file first, and then run its tests one after another.
'use strict'
const assert = require('assert')
const { pathToFileURL } = require('url')
const report = require('./report.js')
const later = setImmediate
const exit = process.exit.bind(process)

// Resolves to the file's exports, once `launch.js` has loaded it.
exports.whenLoaded = async (path, isModule) => {
  await new Promise((resolve) => later(() => later(resolve)))
  return isModule ? import(pathToFileURL(path).href) : require(path)
}

// The project may have left a server or a timer running.
exports.end = () => exit(report.hasFailures ? 1 : 0)

// Some runners' tests have no definition beside which a control could go. For those, the returned function fails a test
// if any of Node's assertions has been replaced since this call.
exports.guardAssertions = () => {
  const originals = [assert, assert.strict].map((library) => ({ library, members: { ...library } }))
  return (test) => {
    for (const { library, members } of originals) {
      for (const name of Object.keys(members)) {
        if (library[name] !== members[name]) test.record('failed', `assert.${name} has been replaced`)
      }
    }
  }
}

// Runs `body`, which returns a promise, as one test. What is thrown meanwhile, from anywhere, fails it.
exports.runTest = async (test, body) => {
  let fail
  const failure = new Promise((_, reject) => (fail = reject))
  const neverEnded = () => later(() => fail(new Error('the test never ended')))
  process.on('uncaughtException', fail).on('beforeExit', neverEnded)
  test.start()
  try {
    await Promise.race([failure, (async () => body())()])
    test.record('passed')
  } catch (error) {
    test.record('failed', error)
  }
  process.removeListener('uncaughtException', fail).removeListener('beforeExit', neverEnded)
  test.finish()
}
