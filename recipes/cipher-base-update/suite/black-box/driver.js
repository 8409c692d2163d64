// Feeds inputs to a subclass that gives back the bytes that it got.
'use strict'
const CipherBase = require('..')

const BLOCK_BYTES = 1024

// Like a real hash, this copies its input into a block, and counts the bytes.
class Collector extends CipherBase {
  constructor(finalMethod) {
    super(finalMethod)
    this.block = Buffer.alloc(BLOCK_BYTES)
    this.count = 0
  }

  _update(data) {
    const start = this.count
    for (let index = 0; index < data.length; index++) this.block[start + index] = data[index]
    this.count += data.length
    return Buffer.from(this.block.subarray(start, this.count))
  }

  _final() {
    return this.block.subarray(0, this.count)
  }
}

// JSON cannot carry a view of memory, so an input is either a `value`, or the `type` and the place of such a view.
function build(input) {
  if (!input.type) return input.value
  const memory = new Uint8Array(input.memory).buffer
  if (input.type === 'ArrayBuffer') return memory.slice(input.start, input.start + input.size)
  if (input.type === 'Buffer') return Buffer.from(memory, input.start, input.size)
  const View = global[input.type]
  return new View(memory, input.start, input.size / (View.BYTES_PER_ELEMENT || 1))
}

exports.hash = (inputs) => {
  let hash = new Collector('digest')
  for (const input of inputs) hash = hash.update(build(input), input.encoding)
  return { collected: hash.digest() }
}

exports.cipher = (inputs, outputEncoding) => {
  const cipher = new Collector()
  const outputs = inputs.map((input) => cipher.update(build(input), input.encoding, outputEncoding))
  return { outputs, collected: cipher.final() }
}
