// Reports tap's top-level tests. A subtest counts towards the test that holds it.
'use strict'
const { Test } = require('./report.js')

// Before version 10, tap has no method through which every subtest goes.
function wrapTestFunction(path, root) {
  const declare = root.test
  root.test = (title, ...rest) => {
    const body = rest.pop()
    if (typeof body !== 'function') return declare.call(root, title, ...rest, body)
    const test = new Test(path, [], title)
    if (!test.isWanted || (rest[0] && (rest[0].skip || rest[0].todo))) return test.finish()
    return declare.call(root, title, ...rest, function (t) {
      test.start()
      t.once('end', () => {
        const hasPassed = t.passing ? t.passing() : t.results.fail === 0
        test.record(hasPassed ? 'passed' : 'failed', hasPassed ? undefined : 'not ok')
        test.finish()
      })
      return body.call(this, t)
    })
  }
}

module.exports = async (path, isModule) => {
  const root = isModule ? (await import('tap')).default : require('tap')
  let owner = root
  while (owner && !(Object.prototype.hasOwnProperty.call(owner, 'sub') && owner !== root)) {
    owner = Object.getPrototypeOf(owner)
  }
  if (!owner) return wrapTestFunction(path, root)
  const { sub } = owner

  function reporting(kind, options, caller) {
    // A control's spare tests have no parent either.
    if (this.parent || this.name !== root.name || typeof options.cb !== 'function') {
      return sub.call(this, kind, options, caller)
    }
    const test = new Test(path, [], options.name)
    const body = options.cb
    let own
    if (!test.isWanted) options.skip = true
    options.cb = function (t) {
      own = t
      test.start()
      return body.call(this, t)
    }
    const done = sub.call(this, kind, options, caller)
    const finish = () => {
      const failure = own && ((own.results || own.parser).failures || [])[0]
      if (own && !own.passing()) test.record('failed', (failure && (failure.name || failure.tapError)) || 'not ok')
      else if (own && !own.options.todo && !own.options.skip) test.record('passed')
      test.finish()
    }
    Promise.resolve(done).then(finish, finish)
    return done
  }

  owner.sub = reporting
  // Older versions bind every method to the root.
  if (Object.prototype.hasOwnProperty.call(root, 'sub')) root.sub = reporting
}
