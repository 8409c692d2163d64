// Starts vitest with our runner in every project, one file at a time.
import { createRequire } from 'module'
import { createVitest } from 'vitest/node'

const require = createRequire(import.meta.url)
const report = require('./report.js')
const paths = process.argv.slice(2)
const words = report.job.options.flatMap((option) => option.split('='))
const valueOf = (...names) => words.find((_, index) => names.includes(words[index - 1]))
const [major, minor] = require('/node_modules/vitest/package.json').version.split('.').map(Number)

class InOrder {
  shard = async (files) => files
  sort = async (files) => {
    const place = (file) => paths.indexOf(file.moduleId || file[1] || file)
    return [...files].sort((one, other) => place(one) - place(other))
  }
}

const options = { watch: false, run: true, bail: 0, cache: false, allowOnly: true, coverage: { enabled: false } }
Object.assign(options, major * 100 + minor >= 101 ? { fileParallelism: false } : { minThreads: 1, maxThreads: 1 })
Object.assign(options, { reporters: ['dot'], typecheck: { enabled: false } })
if (valueOf('--config', '-c')) options.config = valueOf('--config', '-c')
if (valueOf('--environment')) options.environment = valueOf('--environment')
if (words.includes('--globals')) options.globals = true

Object.assign(process.env, { TEST: 'true', VITEST: 'true', NODE_ENV: 'test' })
const vitest = await createVitest('test', options).catch((error) => {
  for (const cause of [].concat(error.errors || error)) console.error(cause.message)
  process.exit(1)
})
for (const { config } of [vitest, ...(vitest.projects || [])]) {
  config.runner = new URL('vitest-runner.mjs', import.meta.url).pathname
  config.sequence = { ...config.sequence, shuffle: false, sequencer: InOrder }
}
await vitest.start(paths)
for (const { filepath, result } of vitest.state.getFiles()) {
  for (const error of (result && result.errors) || []) report.uncollected(filepath, error)
}
process.exit()
