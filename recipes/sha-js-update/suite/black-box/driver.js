// Feeds inputs to a hash, in a chain of calls.
'use strict'
const createHash = require('..')

// JSON cannot carry a view of memory, so an input is either a `value`, or the `type` and the place of such a view.
function build(input) {
  if (!input.type) return input.value
  const memory = new Uint8Array(input.memory).buffer
  if (input.type === 'ArrayBuffer') return memory.slice(input.start, input.start + input.size)
  if (input.type === 'Buffer') return Buffer.from(memory, input.start, input.size)
  const View = global[input.type]
  return new View(memory, input.start, input.size / (View.BYTES_PER_ELEMENT || 1))
}

exports.digest = (algorithm, inputs) => {
  let hash = createHash(algorithm)
  for (const input of inputs) hash = hash.update(build(input), input.encoding)
  return hash.digest('hex')
}
