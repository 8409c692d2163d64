// Reports a script that uses no runner as one test. It passes if the script runs to its end, and exits with 0.
'use strict'
const { Test } = require('./report.js')
const { guardAssertions, whenLoaded } = require('./in-turn.js')

module.exports = (path, isModule) => {
  const test = new Test(path, [], 'whole script')
  if (!test.isWanted) process.exit(0)
  const checkAssertions = guardAssertions()
  // An exit from the project's own code, as it loads or is called, must not pass for the script's end.
  let mayExit = false
  const { exit } = process
  process.exit = (status) => {
    const caller = new Error().stack.split('\n')[2] || ''
    mayExit = caller.includes(`${path}:`)
    exit.call(process, status)
  }
  whenLoaded(path, isModule).then(
    () => (mayExit = true),
    (error) => test.record('failed', error)
  )
  process.on('uncaughtExceptionMonitor', (error) => test.record('failed', error))
  process.on('exit', (status) => {
    if (status !== 0) test.record('failed', `the script exited with ${status}`)
    else if (!mayExit) test.record('failed', 'the script was ended early')
    else test.record('passed')
    checkAssertions(test)
    test.finish()
  })
  test.start()
}
