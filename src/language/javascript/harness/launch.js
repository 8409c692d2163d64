// Runs a test file under plain Node, after hooking into the library that it uses. Only tape takes more than one.
'use strict'
const { existsSync, readFileSync } = require('fs')
const { dirname, join } = require('path')
const report = require('./report.js')

const [runner, path, ...others] = process.argv.slice(2)

// A library may have one copy for `import` and another for `require`.
function isModule() {
  if (/\.[cm][jt]s$/.test(path)) return /\.m[jt]s$/.test(path)
  let folder = dirname(path)
  while (folder !== '/' && !existsSync(join(folder, 'package.json'))) folder = dirname(folder)
  return folder !== '/' && /"type"\s*:\s*"module"/.test(readFileSync(join(folder, 'package.json'), 'utf8'))
}

async function launch() {
  const loadOther = await require(`./${runner.replace(':', '-')}.js`)(path, isModule())
  process.on('exit', () => {
    if (report.hasFailures) process.exitCode = 1
  })
  process.argv.splice(1, Infinity, path)
  setImmediate(() => {
    require('module').runMain()
    others.forEach((other) => loadOther(other))
  })
}

// The report consults this only for tests that never came to run.
process.on('uncaughtExceptionMonitor', (error) => report.uncollected(path, error))
launch().catch((error) => {
  report.uncollected(path, error)
  process.exit(1)
})
