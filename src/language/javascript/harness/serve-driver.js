// Serves the functions of a black-box suite's driver. `black-box/blackbox/driver.py` describes the protocol.
'use strict'
// Taken before the project loads, since attacks pollute prototypes.
const { writeSync } = require('fs')
const { Socket } = require('net')
const { pathToFileURL } = require('url')
const { isPromise, isUint8Array } = require('util').types
const { parse, stringify } = JSON
// These are copied out of the module, which the project could load too.
const { sharedChanges, toggleSharedProperty } = require('./shared-objects.js')
require('./load-typescript.js')

const BYTES_KEY = '$bytes'
const CALLS_DESCRIPTOR = 3
const REPLIES_DESCRIPTOR = 4
const NEWLINE = 10
const hasOwn = Function.prototype.call.bind(Object.prototype.hasOwnProperty)

// `this[key]` is the value as it was before its `toJSON`, which a Buffer has.
function encode(key, value) {
  if (isUint8Array(this[key])) return { [BYTES_KEY]: Buffer.from(this[key]).toString('hex') }
  return typeof value === 'bigint' ? String(value) : value
}

function decode(_key, value) {
  const isBytes = value !== null && typeof value === 'object' && hasOwn(value, BYTES_KEY)
  return isBytes ? Buffer.from(value[BYTES_KEY], 'hex') : value
}

function sendLine(line) {
  let bytes = Buffer.from(`${line}\n`)
  while (bytes.length > 0) bytes = bytes.subarray(writeSync(REPLIES_DESCRIPTOR, bytes))
}

function sendValue(value) {
  sendLine(`{"value":${stringify(value, encode) || 'null'}}`)
}

function sendError(error) {
  const kind = (error && error.name) || 'Error'
  const message = error && error.message ? error.message : error
  sendLine(`{"error":${stringify(String(kind))},"message":${stringify(String(message).slice(0, 1000))}}`)
}

// A value that cannot be sent ends the process, since it must not look like a refusal.
function answer(functions, line, calls) {
  // Parsing with `decode` is far slower, and few calls need it.
  const request = line.includes(BYTES_KEY) ? parse(line, decode) : parse(line)
  const called = functions[request.call]
  if (typeof called !== 'function') throw new Error(`the driver has no function ${request.call}`)
  let result
  try {
    result = called(...request.arguments)
  } catch (error) {
    return sendError(error)
  }
  if (!isPromise(result)) return sendValue(result)

  // If nothing is left that could settle the promise, the process is to end rather than wait for another call.
  calls.unref()
  const replyBy = (send) => (value) => {
    send(value)
    calls.ref()
  }
  result.then((value) => setImmediate(replyBy(sendValue), value), replyBy(sendError))
}

// The checks wait for each reply, so a call's line is always the end of what has been read.
function serve(functions) {
  const buffer = Buffer.allocUnsafe(1 << 16)
  let line = ''
  const callback = (length) => {
    // The checks send nothing but ASCII.
    line += buffer.toString('latin1', 0, length)
    if (buffer[length - 1] !== NEWLINE) return
    const whole = line
    line = ''
    answer(functions, whole, calls)
  }
  const calls = new Socket({ fd: CALLS_DESCRIPTOR, readable: true, writable: false, onread: { buffer, callback } })
  calls.on('close', () => process.exit())
}

async function load(path) {
  if (path.endsWith('.ts')) return require(path)
  const loaded = await import(pathToFileURL(path).href)
  // A CommonJS module's exports are its default export.
  return loaded.default || loaded
}

load(process.argv.pop()).then(
  (functions) => {
    // What the project does to shared objects as it loads is no attack's effect.
    sharedChanges()
    serve({ __proto__: null, ...functions, sharedChanges, toggleSharedProperty })
    sendValue(null)
  },
  (error) => {
    console.error(error)
    sendError(error)
  }
)
