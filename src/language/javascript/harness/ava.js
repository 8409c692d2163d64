// Runs a file of AVA's tests. AVA itself runs them only in workers of its own, where no reporter of ours could tell which
// test hangs. So this stands in for its module, and runs the tests in turn.
'use strict'
const { existsSync, mkdirSync, writeFileSync } = require('fs')
const Module = require('module')
const { join } = require('path')
const { job, Test } = require('./report.js')
const { end, runTest, whenLoaded } = require('./in-turn.js')
const callWithAssertions = require('./ava-assertions.js')

const declared = { tests: [], before: [], beforeEach: [], afterEach: [], after: [] }

// Returns the function that adds to a list. Each modifier, as in `test.serial.cb`, gives another such function.
function declarer(list, flags) {
  const declare = (...parts) => {
    const title = typeof parts[0] === 'string' ? parts.shift() : ''
    const values = parts.slice(1)
    for (const macro of [].concat(parts[0] || [])) {
      const fullTitle = macro.title ? macro.title(title || undefined, ...values) : title
      declared[list].push({ ...flags, title: fullTitle || macro.name || 'untitled', body: macro.exec || macro, values })
    }
  }
  const modifier = (name, get) => Object.defineProperty(declare, name, { get })
  for (const name of ['before', 'beforeEach', 'afterEach', 'after']) modifier(name, () => declarer(name, flags))
  for (const name of ['serial', 'only', 'always']) modifier(name, () => declare)
  for (const name of ['skip', 'todo', 'failing']) modifier(name, () => declarer(list, { ...flags, isSkipped: true }))
  modifier('cb', () => declarer(list, { ...flags, endsItself: true }))
  return Object.assign(declare, { macro: (macro) => macro, meta: {} })
}

async function callHooks(list, state) {
  for (const hook of declared[list]) if (!hook.isSkipped) await callWithAssertions(hook, state)
}

async function runAll(path) {
  const shared = { context: {} }
  await callHooks('before', shared)
  for (const entry of declared.tests) {
    const test = new Test(path, [], entry.title)
    if (!test.isWanted || entry.isSkipped) {
      test.finish()
      continue
    }
    await runTest(test, async () => {
      const state = { context: { ...shared.context } }
      await callHooks('beforeEach', state)
      try {
        await callWithAssertions(entry, state)
      } finally {
        await callHooks('afterEach', state)
      }
    })
  }
  await callHooks('after', shared)
}

// Up to version 2, AVA compiled test files, so they use `import` even where the package is no module.
function withRequires(code) {
  const anImport = /^import\s+(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)\s+|(\{[^}]*\})\s*)?(?:from\s*)?(['"][^'"]+['"]);?/gm
  return code.replace(anImport, (_, main, namespace, members, specifier) => {
    const loaded = `require(${specifier})`
    const statements = [loaded]
    if (main) statements.push(`const ${main} = ${loaded}.__esModule ? ${loaded}.default : ${loaded}`)
    if (namespace) statements.push(`const ${namespace} = ${loaded}`)
    if (members) statements.push(`const ${members.replace(/\s+as\s+/g, ': ')} = ${loaded}`)
    return `;${statements.join('; ')};`
  })
}

module.exports = (path, isModule) => {
  module.exports.test = declarer('tests', {})
  module.exports.test.default = module.exports.test
  const folder = join(job.root, 'node_modules/ava')
  if (!existsSync(folder)) {
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, 'index.js'), `module.exports = require('${__filename}').test`)
  }
  const compile = Module.prototype._compile
  Module.prototype._compile = function (code, file, ...rest) {
    return compile.call(this, file === path ? withRequires(code) : code, file, ...rest)
  }
  whenLoaded(path, isModule)
    .then(() => runAll(path))
    .then(end)
}
