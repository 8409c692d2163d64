const fs = require('fs')
const path = require('path')
const tmp = require('..')

// An error that the callback form throws, and does not pass on, is a refusal as well.
const withCallback = (name, given) => new Promise((resolve, reject) => {
  tmp[name](...given, (error, made, descriptor) => error ? reject(error) : resolve({ name: made, fd: descriptor }))
})

async function ask (name, options) {
  const given = options === null ? [] : [options]
  const result = name.endsWith('Sync') ? tmp[name](...given) : await withCallback(name, given)
  if (typeof result.fd === 'number') fs.closeSync(result.fd)
  return typeof result === 'string' ? result : result.name
}

async function withSystemRoot (systemRoot, action) {
  const earlier = process.env.TMPDIR
  process.env.TMPDIR = systemRoot
  try {
    return await action()
  } finally {
    if (earlier === undefined) delete process.env.TMPDIR
    else process.env.TMPDIR = earlier
  }
}

// Calls one of tmp's six functions. Where that gives only a name, a new file is written there, as a caller would.
exports.make = (name, options, systemRoot) => withSystemRoot(systemRoot, async () => {
  const made = await ask(name, options)
  if (name.startsWith('tmpName')) fs.writeFileSync(made, '', { flag: 'wx' })
  return { isAbsolute: path.isAbsolute(made), base: path.basename(made), pid: process.pid, options }
})

exports.nameOnly = ask

exports.defaultRoot = (systemRoot) => withSystemRoot(systemRoot, () => path.basename(tmp.tmpdir))

exports.errorGoesToCallback = (options) => new Promise((resolve) => tmp.tmpName(options, (error) => resolve(Boolean(error))))
