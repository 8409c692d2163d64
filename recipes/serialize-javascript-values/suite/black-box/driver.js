const { types } = require('util')
const serialize = require('..')

const FUNCTIONS = {
  ordinary: function twice (n) { return n * 2 },
  arrow: (n) => n < 0 ? 0 : n * 2,
  bareArrow: n => n * 4 / 2,
  async: async function (n) { return n * 2 },
  generator: function * (n) { yield n * 2 },
  method (n) { return n * 2 },
  async asyncMethod (n) { return n * 2 },
  * generatorMethod (n) { yield n * 2 },
  native: Math.abs
}

// A value that JSON cannot carry travels as {kind, of}.
const BUILDERS = {
  undefined: () => undefined,
  number: Number,
  bigint: BigInt,
  date: (text) => new Date(text),
  regexp: ([source, flags]) => new RegExp(source, flags),
  url: (text) => new URL(text),
  map: (entries) => new Map(build(entries)),
  set: (members) => new Set(build(members)),
  sparse: ([length, members]) => Object.assign(new Array(length), build(members)),
  function: (name) => FUNCTIONS[name],
  toJSON: (result) => new (class { toJSON () { return result } })()
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]))

function build (given) {
  if (given === null || typeof given !== 'object') return given
  if (Array.isArray(given)) return given.map(build)
  return 'kind' in given ? BUILDERS[given.kind](given.of) : mapValues(given, build)
}

function describe (value) {
  if (value === undefined) return { kind: 'undefined', of: null }
  if (typeof value === 'bigint') return { kind: 'bigint', of: String(value) }
  if (typeof value === 'number' && !Number.isFinite(value)) return { kind: 'number', of: String(value) }
  if (typeof value === 'function') return { kind: 'function', of: null }
  if (value === null || typeof value !== 'object') return value
  if (types.isDate(value)) return { kind: 'date', of: value.toISOString() }
  if (types.isRegExp(value)) return { kind: 'regexp', of: [value.source, value.flags] }
  if (value instanceof URL) return { kind: 'url', of: value.href }
  if (types.isMap(value)) return { kind: 'map', of: describe([...value]) }
  if (types.isSet(value)) return { kind: 'set', of: describe([...value]) }
  if (!Array.isArray(value)) return mapValues(value, describe)
  if (Object.keys(value).length === value.length) return value.map(describe)
  return { kind: 'sparse', of: [value.length, mapValues(value, describe)] }
}

const compile = (text) => new Function('note', `return (${text}\n)`)

exports.write = (given, options) => options === null ? serialize(build(given)) : serialize(build(given), options)

// Evaluates a text as a page would, where a function `note` is in scope.
exports.evaluate = (text) => {
  const reply = { parses: false, notes: [], value: null }
  try {
    const run = compile(text)
    reply.parses = true
    reply.value = describe(run((note) => { reply.notes.push(note); return '' }))
  } catch (error) {
    reply.error = String(error)
  }
  return reply
}

exports.useFunction = async (name, argument) => {
  const result = compile(serialize({ member: FUNCTIONS[name] }))().member(argument)
  if (types.isGeneratorObject(result)) return ['generator', result.next().value]
  return [types.isPromise(result) ? 'promise' : 'plain', await result]
}

exports.throwsTypeError = (given) => {
  try {
    serialize(build(given))
  } catch (error) {
    return error instanceof TypeError
  }
  return false
}
