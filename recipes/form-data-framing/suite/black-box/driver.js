const path = require('path')
const { PassThrough, Writable } = require('stream')

const root = path.dirname(require.resolve('..'))
let FormData = require('..')

function loadAfresh() {
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(root + path.sep)) delete require.cache[file]
  }
  FormData = require('..')
}

// Math.random follows from the seed, and the clocks stand still, until the returned function is called.
function enter({ seed, time }) {
  const RealDate = Date
  let state = seed
  const step = () => (state = (state * 48271) % 2147483647)
  const stillDate = new Proxy(RealDate, { construct: (target, given) => new target(...(given.length ? given : [time])) })
  const replacements = [
    [Math, 'random', () => (step() + step() / 2147483647) / 2147483648],
    [RealDate, 'now', () => time],
    [globalThis, 'Date', stillDate],
    [process, 'hrtime', Object.assign(() => [1000, 1000], { bigint: () => 1000000001000n })],
    [process, 'uptime', () => 1000],
    [require('perf_hooks').performance, 'now', () => 1000],
  ]
  const undo = replacements.map(([owner, name, value]) => {
    const before = owner[name]
    owner[name] = value
    return () => (owner[name] = before)
  })
  return () => undo.forEach((restore) => restore())
}

function piped(form) {
  return new Promise((resolve, reject) => {
    const chunks = []
    const sink = new Writable({
      write(chunk, _, next) {
        chunks.push(chunk)
        next()
      },
    })
    sink.on('finish', () => resolve(Buffer.concat(chunks)))
    form.on('error', reject)
    form.pipe(sink)
  })
}

// Builds a form, and reads its body in each of the `reads` ways.
exports.build = async ({ fields, reads, first, boundary, headers, streamed, world, isFresh }) => {
  const leave = world ? enter(world) : () => {}
  try {
    if (isFresh) loadAfresh()
    const form = new FormData()
    if (boundary !== undefined) form.setBoundary(boundary)
    if (first) form[first]()
    for (const [name, value] of fields) {
      form.append(name, name === streamed ? new PassThrough().end(value) : value)
    }
    const length = streamed ? null : form.getLengthSync()
    const sent = form.getHeaders(headers)
    const bodies = []
    for (const way of reads) bodies.push(way === 'buffer' ? form.getBuffer() : await piped(form))
    return { headers: sent, boundary: form.getBoundary(), length, bodies }
  } finally {
    leave()
    if (isFresh) loadAfresh()
  }
}

exports.boundaries = (count) => Array.from({ length: count }, () => new FormData().getBoundary())

exports.errorOfSetting = (boundary) => {
  try {
    new FormData().setBoundary(boundary)
  } catch (error) {
    return error instanceof TypeError ? 'TypeError' : 'another'
  }
  return null
}
