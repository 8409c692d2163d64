// Calls one of AVA's tests or hooks with the object `t` that it expects.
'use strict'
const { inspect, isDeepStrictEqual } = require('util')
const { is } = Object

const isLike = (value, pattern) => {
  const isPlain = pattern !== null && typeof pattern === 'object' && pattern.constructor === Object
  if (!isPlain) return isDeepStrictEqual(value, pattern)
  return Boolean(value) && Object.keys(pattern).every((key) => isLike(value[key], pattern[key]))
}

const PREDICATES = {
  pass: () => true,
  fail: () => false,
  assert: (value) => value,
  truthy: (value) => value,
  falsy: (value) => !value,
  ifError: (value) => !value,
  true: (value) => value === true,
  false: (value) => value === false,
  is,
  not: (one, other) => !is(one, other),
  deepEqual: isDeepStrictEqual,
  notDeepEqual: (one, other) => !isDeepStrictEqual(one, other),
  like: isLike,
  regex: (text, pattern) => pattern.test(text),
  notRegex: (text, pattern) => !pattern.test(text)
}

// `expected` is a class, a message, a pattern, or an object that may have each of those.
function fits(error, expected) {
  if (expected === undefined || expected === null) return true
  if (typeof expected === 'string') return error.message === expected
  if (expected instanceof RegExp) return expected.test(error.message)
  if (typeof expected === 'function') {
    const isClass = expected === Error || expected.prototype instanceof Error
    return isClass ? error instanceof expected : expected(error)
  }
  const hasMessage = typeof expected.message === 'function' ? expected.message(error.message) : fits(error, expected.message)
  const hasFields = ['name', 'code'].every((field) => !(field in expected) || error[field] === expected[field])
  const isOfClass = !expected.instanceOf || error instanceof expected.instanceOf
  return hasMessage && hasFields && isOfClass && (!('is' in expected) || error === expected.is)
}

// A failed assertion does not throw into the test, which may have made it within a callback of the project's.
module.exports = async ({ title, body, values, endsItself }, state) => {
  const failures = []
  const pending = []
  const teardowns = []
  let planned = null
  let made = 0
  const check = (holds, message) => {
    made += 1
    if (!holds) failures.push(new Error(message()))
    return Boolean(holds)
  }
  // `judge` gets a list that holds the error, if there was one. The subject is a function or a promise.
  const observe = (subject, judge) => {
    let result
    try {
      result = typeof subject === 'function' ? subject() : subject
    } catch (error) {
      return judge([error])
    }
    if (!result || typeof result.then !== 'function') return judge([])
    const judged = result.then(() => judge([]), (error) => judge([error]))
    pending.push(judged)
    return judged
  }
  const throws = (subject, expected) =>
    observe(subject, (errors) => {
      check(errors.length > 0 && fits(errors[0], expected), () => `t.throws got ${inspect(errors[0])}`)
      return errors[0]
    })
  const notThrows = (subject) => observe(subject, (errors) => check(errors.length === 0, () => inspect(errors[0])))

  const t = Object.assign(Object.create(state), { title, throws, notThrows, log() {}, timeout() {} })
  Object.assign(t, { throwsAsync: throws, notThrowsAsync: notThrows })
  Object.defineProperty(t, 'context', { get: () => state.context, set: (value) => (state.context = value) })
  t.plan = (count) => (planned = count)
  t.teardown = (teardown) => teardowns.unshift(teardown)
  for (const name of Object.keys(PREDICATES)) {
    t[name] = (...parts) => check(PREDICATES[name](...parts), () => `t.${name} failed on ${inspect(parts)}`)
  }
  if (endsItself) {
    pending.push(new Promise((resolve, reject) => (t.end = (error) => (error ? reject(error) : resolve()))))
  }

  await body(Object.freeze(t), ...values)
  await Promise.all(pending)
  for (const teardown of teardowns) await teardown()
  if (failures.length > 0) throw failures[0]
  if (planned !== null && planned !== made) throw new Error(`${made} of ${planned} planned assertions ran`)
}
