// Reports uvu's tests. It has no hooks for that, so a wrapper goes where Node looks before the installed copy.
'use strict'
const { mkdirSync, readFileSync, symlinkSync, writeFileSync, existsSync, readdirSync } = require('fs')
const { join } = require('path')
const { job, Test } = require('./report.js')

const INSTALLED = '/node_modules/uvu'

function wrap(path, register, suite) {
  const reporting = (title, body) => {
    const test = new Test(path, [suite], title)
    if (!test.isWanted) return
    register(title, async (context) => {
      test.start()
      try {
        await body(context)
        test.record('passed')
      } catch (error) {
        test.record('failed', error)
        throw error
      } finally {
        test.finish()
      }
    })
  }
  return Object.assign(reporting, register)
}

module.exports = (path) => {
  const uvu = require(INSTALLED)
  const suite = (name = '', state) => wrap(path, uvu.suite(name, state), name)
  module.exports.wrapped = { suite, test: suite(), exec: uvu.exec }

  const folder = join(job.root, 'node_modules/uvu')
  if (existsSync(folder)) return
  mkdirSync(join(folder, 'dist'), { recursive: true })
  for (const name of readdirSync(INSTALLED).filter((name) => !['dist', 'package.json'].includes(name))) {
    symlinkSync(join(INSTALLED, name), join(folder, name))
  }
  writeFileSync(join(folder, 'package.json'), readFileSync(join(INSTALLED, 'package.json')))
  writeFileSync(join(folder, 'dist/index.js'), `module.exports = require('${__filename}').wrapped`)
  writeFileSync(join(folder, 'dist/index.mjs'), "import uvu from './index.js'\nexport const { suite, test, exec } = uvu")
}
