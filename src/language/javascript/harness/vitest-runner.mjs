// Reports vitest's tests from inside its worker, where a test that never yields can still be named.
import { createRequire } from 'module'
import * as vitest from 'vitest'

const require = createRequire('/run/job/')
const report = require('./report.js')
const older = 'vitest/runners'
const Standard = vitest.TestRunner || (await import(/* @vite-ignore */ older)).VitestTestRunner
const tests = new Map()

function titlesAround(task) {
  return task.suite && !task.suite.filepath && task.suite.name ? [...titlesAround(task.suite), task.suite.name] : []
}

function before(task, project) {
  tests.set(task, new report.Test(task.file.filepath, [project || '', ...titlesAround(task)], task.name))
  const test = tests.get(task)
  if (!test.isWanted) task.mode = 'skip'
  test.start()
  if (task.mode === 'skip' || task.mode === 'todo') test.finish()
}

function after(task) {
  const { state, errors } = task.result || {}
  const test = tests.get(task)
  if (state === 'fail') test.record('failed', (errors || [])[0])
  if (state === 'pass' && !task.fails) test.record('passed')
  test.finish()
}

// A test that skips itself gets no call afterwards in every version.
const finishSkipped = () => tests.forEach((_, task) => task.result && task.result.state === 'skip' && after(task))

// The hooks were renamed during version 0.34.
const word = Standard.prototype.onBeforeRunTask ? 'Task' : 'Test'

export default class extends Standard {
  async [`onBeforeRun${word}`](task) {
    finishSkipped()
    before(task, this.config.name)
    await super[`onBeforeRun${word}`](task)
  }

  async [`onAfterRun${word}`](task) {
    await super[`onAfterRun${word}`](task)
    after(task)
  }

  async onAfterRunSuite(suite) {
    finishSkipped()
    report.send('progress')
    if (super.onAfterRunSuite) await super.onAfterRunSuite(suite)
  }
}
