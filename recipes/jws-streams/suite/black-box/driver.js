const crypto = require('crypto')
const { Readable } = require('stream')
const jws = require('..')

const turn = () => new Promise((resolve) => setTimeout(resolve, 0))
const streamOf = (chunks) => Readable.from(chunks.map((chunk) => Buffer.from(chunk)))

// Makes a signer or a verifier, takes the steps, and returns what it emitted and what the steps returned.
// `streams` are options that are given as streams, and `unset` are options whose value is undefined.
exports.run = async (factory, { options, streams = {}, unset = [], steps = [] }) => {
  const events = []
  const returned = []
  const note = (name) => (...values) => events.push(name === 'error' ? [name] : [name, ...values])
  const onUncaught = note('error')
  process.on('uncaughtException', onUncaught)
  try {
    for (const [name, chunks] of Object.entries(streams)) options[name] = streamOf(chunks)
    for (const name of unset) options[name] = undefined
    const subject = jws[factory](options)
    for (const name of ['done', 'data', 'end', 'error']) subject.on(name, note(name))
    for (const [action, property, ...values] of steps) {
      if (action === 'call') returned.push(await subject[property]())
      else if (action === 'pipe') streamOf(values).pipe(subject[property])
      else subject[property][action](...values)
      await turn()
    }
    const isOver = () => events.some(([name]) => name === 'end' || name === 'error')
    for (let count = 0; count < 20 && !isOver(); count++) await turn()
    await turn()
  } catch (error) {
    events.push(['thrown'])
  } finally {
    process.off('uncaughtException', onUncaught)
  }
  return { events, returned }
}

const pairs = {}

exports.keys = (type, passphrase) => {
  pairs[type] = pairs[type] || crypto.generateKeyPairSync(type, { modulusLength: 2048, namedCurve: 'P-256' })
  const { privateKey, publicKey } = pairs[type]
  const lock = passphrase ? { cipher: 'aes-128-cbc', passphrase } : {}
  return [privateKey.export({ type: 'pkcs8', format: 'pem', ...lock }), publicKey.export({ type: 'spki', format: 'pem' })]
}

exports.sign = (options) => jws.sign(options)

exports.verify = (token, algorithm, key) => jws.verify(token, algorithm, key)

exports.inspect = (token) => [jws.isValid(token), jws.decode(token)]

exports.codeWithoutAlgorithm = (token, key) => {
  try {
    jws.verify(token, undefined, key)
  } catch (error) {
    return error.code
  }
  return null
}
