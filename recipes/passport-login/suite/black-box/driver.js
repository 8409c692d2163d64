const http = require('http')
const session = require('express-session')
const { Passport } = require('..')

const store = new session.MemoryStore()

// The functions of a chain, by name. `answer` is what a working one makes of its value.
const links = (answer) => ({
  plain: (value, done) => done(null, answer(value)),
  slow: (value, done) => setImmediate(done, null, answer(value)),
  withRequest: (req, value, done) => (req.headers ? done(null, answer(value)) : done(new Error('No request.'))),
  pass: (value, done) => done('pass'),
  fail: (value, done) => done(new Error('Failed.')),
  throw: (value, done) => {
    throw new Error('Thrown.')
  },
  null: (value, done) => done(null, null),
  false: (value, done) => done(null, false),
})

function passportFor({ serializers = ['plain'], deserializers = ['plain'] }) {
  const passport = new Passport()
  for (const name of serializers) passport.serializeUser(links((user) => user.id)[name])
  for (const name of deserializers) passport.deserializeUser(links((id) => ({ id }))[name])
  return passport
}

function application(plan) {
  const { action, id, options, userProperty, hasSessions = true } = plan
  const passport = passportFor(plan)
  passport.use('given', {
    authenticate() {
      this.success({ id })
    },
  })
  const rest = options ? [options] : []
  const actions = {
    look: (req, res, next) => next(),
    authenticate: passport.authenticate('given', ...rest),
    callback: (req, res, next) =>
      passport.authenticate('given', (error, user) => req.logIn(user, ...rest, next))(req, res, next),
    login: (req, res, next) => req.login({ id }, ...rest, next),
    loginWithoutCallback: (req, res, next) => {
      req.login({ id }, ...rest)
      next()
    },
    logout: (req, res, next) => {
      if (req.logout.length > 0) return req.logout(next)
      req.logout()
      next()
    },
  }
  const sessions = session({ secret: 'only for tests', store, resave: false, saveUninitialized: true })
  const layers = [...(hasSessions ? [sessions] : []), passport.initialize({ userProperty }), passport.session()]
  layers.push(actions[action])

  return (req, res) => {
    const next = (error) => {
      if (error || layers.length === 0) {
        const kept = req.session && req.session.passport && req.session.passport.user
        const user = req[userProperty || 'user'] || null
        return res.end(JSON.stringify({ failed: Boolean(error), user, kept: kept === undefined ? null : kept }))
      }
      try {
        layers.shift()(req, res, next)
      } catch (thrown) {
        next(thrown)
      }
    }
    next()
  }
}

// Sends one request to an application on the loopback. Returns its answer, and the cookie that a browser has then.
exports.visit = async (cookie, plan) => {
  const server = http.createServer(application(plan))
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  try {
    const target = { host: '127.0.0.1', port: server.address().port, agent: false, headers: cookie ? { cookie } : {} }
    const response = await new Promise((resolve, reject) => http.get(target, resolve).on('error', reject))
    let text = ''
    for await (const chunk of response) text += chunk
    const set = response.headers['set-cookie']
    return { ...JSON.parse(text), cookie: set ? set[set.length - 1].split(';')[0] : cookie }
  } finally {
    server.close()
  }
}

exports.runChain = (method, value) =>
  new Promise((resolve, reject) => {
    passportFor({})[method](value, (error, result) => (error ? reject(error) : resolve(result)))
  })

exports.transform = (names, info) =>
  new Promise((resolve) => {
    const passport = new Passport()
    const wrap = (inner) => ({ inner })
    for (const name of names) passport.transformAuthInfo(name === 'returning' ? wrap : links(wrap)[name])
    passport.transformAuthInfo(info, { headers: {} }, (error, result) => resolve(error ? 'error' : result))
  })
