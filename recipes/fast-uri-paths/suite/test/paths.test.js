'use strict'

const test = require('tape')
const uri = require('..')

const SITE = 'http://example.com'

function attempt (action) {
  try {
    return action()
  } catch (refusal) {
    return undefined
  }
}

// Collapses literal dot segments only, as a later reader of the result would.
function staysInPublic (t, result) {
  const segments = []
  for (const segment of String(result || '').replace(SITE, '').split('/')) {
    if (segment === '..') segments.pop()
    else if (segment && segment !== '.') segments.push(segment)
  }
  t.notEqual(segments[0], 'private', String(result))
}

test('normalize with escaped dots', (t) => {
  for (const dots of ['%2e%2e', '%2E%2E', '.%2e', '%2E.']) {
    staysInPublic(t, attempt(() => uri.normalize(`${SITE}/public/${dots}/private`)))
  }
  t.end()
})

test('normalize with plain dots and escaped letters', (t) => {
  t.equal(uri.normalize(`${SITE}/public/old/.././%61.txt`), `${SITE}/public/a.txt`)
  t.end()
})

test('normalize with escaped slashes', (t) => {
  for (const path of ['/public/..%2Fprivate', '/public/a%2f..%2f..%2fprivate']) {
    staysInPublic(t, attempt(() => uri.normalize(SITE + path)))
  }
  t.end()
})

test('normalize with dots inside names', (t) => {
  t.equal(uri.normalize(`${SITE}/public/..a/b..c`), `${SITE}/public/..a/b..c`)
  t.end()
})

test('parse with escaped path syntax', (t) => {
  for (const path of ['/public/%2e%2e/private', '/public/..%2Fprivate', '/private%2fpublic']) {
    const parsed = attempt(() => uri.parse(SITE + path))
    staysInPublic(t, parsed && !parsed.error && parsed.path)
  }
  t.end()
})

test('parse with an escaped space', (t) => {
  const parsed = uri.parse(`${SITE}/public/a%20b`)
  t.equal(parsed.path, '/public/a%20b')
  t.notOk(parsed.error)
  t.end()
})

test('equal with escaped path syntax', (t) => {
  for (const path of ['/public/%2e%2e/private/a', '/public/%252e%252e/private/a', '/private%2Fa']) {
    t.notOk(attempt(() => uri.equal(SITE + path, `${SITE}/private/a`)), path)
    t.notOk(attempt(() => uri.equal(`${SITE}/private/a`, SITE + path)), path)
  }
  t.notOk(attempt(() => uri.equal({ path: '/private%2Fa' }, { path: '/private/a' })))
  t.end()
})

test('equal with plain dots and escaped letters', (t) => {
  t.ok(uri.equal(`${SITE}/public/../private/%61`, `${SITE}/private/a`))
  t.notOk(uri.equal(`${SITE}/public/a`, `${SITE}/private/a`))
  t.end()
})

test('resolve with escaped path syntax', (t) => {
  for (const reference of ['%2e%2e/private', '..%2Fprivate', 'a/%2E%2E/%2e./private']) {
    staysInPublic(t, attempt(() => uri.resolve(`${SITE}/public/index`, reference)))
  }
  t.end()
})

test('resolve with plain dots', (t) => {
  t.equal(uri.resolve(`${SITE}/public/a/index`, '../b/c.txt'), `${SITE}/public/b/c.txt`)
  t.end()
})
