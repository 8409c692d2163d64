// Starts the runner: once for each file, so that nothing leaks between files, unless the runner sees to that itself
// or the job lets them share.
'use strict'
const { spawnSync } = require('child_process')
const { existsSync, readFileSync } = require('fs')
const { join } = require('path')
const { job, send, isCutShort } = require('./report.js')

const own = (name) => join(__dirname, name)
const installed = (path) => join('/node_modules', path)
const isForNode = (option) => /^--(experimental-|expose-gc)/.test(option)
const forNode = job.options.filter(isForNode)
const forRunner = job.options.filter((option) => !isForNode(option))

function mocha(paths) {
  const series = parseInt(JSON.parse(readFileSync(installed('mocha/package.json'), 'utf8')).version, 10)
  // Only mocha's outer program would hand these on to Node.
  const loaders = job.options.join(' ').match(/--(import|loader)[ =]\S+/g) || []
  const node = [...forNode, ...loaders.map((option) => option.replace(' ', '='))]
  const serial = series >= 8 ? ['--no-parallel'] : []
  return [...node, installed('mocha/bin/_mocha'), ...forRunner, ...serial, '--reporter', own('mocha.js'), ...paths]
}

function jest(paths) {
  const fixed = '--runInBand --ci --coverage=false --bail=0 --watchman=false --forceExit --reporters=default'.split(' ')
  const ours = [`--testRunner=${own('jest.js')}`, `--testSequencer=${own('jest-order.js')}`]
  return [...forNode, installed('jest/bin/jest.js'), ...forRunner, ...fixed, ...ours, '--runTestsByPath', ...paths]
}

const vitest = (paths) => [...forNode, own('vitest.mjs'), ...paths]
const programs = new Map(Object.entries({ mocha, jest, vitest }))

const runs = []
for (const { file, runner } of job.files.filter(({ file }) => existsSync(join(job.root, file)))) {
  const mayJoin = ['tape', 'mocha'].includes(runner) && job.selection.harmless.includes(file)
  const isShared = mayJoin || ['jest', 'vitest'].includes(runner)
  const shared = isShared && runs.find((run) => run.runner === runner && run.isShared)
  if (shared) shared.paths.push(join(job.root, file))
  else runs.push({ runner, isShared, paths: [join(job.root, file)] })
}

let status = 0
for (const { runner, paths } of runs) {
  send('progress')
  const options = programs.has(job.runner) ? forNode : job.options
  const words = programs.has(runner) ? programs.get(runner)(paths) : [...options, own('launch.js'), runner, ...paths]
  const ended = spawnSync(process.execPath, words, { stdio: 'inherit', cwd: join(job.root, job.folder) })
  if (isCutShort()) process.exit(ended.status || 1)
  if (ended.status !== 0) status = 1
}
send('finish', { status })
process.exit(status)
