const http = require('node:http')
const { once } = require('node:events')
const Koa = require('../lib/application')

const ACTIONS = {
  back: (ctx, alt) => alt === null ? ctx.back() : ctx.back(alt),
  redirect: (ctx, { url, status }) => {
    if (status) ctx.status = status
    ctx.redirect(url)
  },
  describe: (ctx) => {
    const { protocol, host, hostname, href } = ctx
    ctx.url = '/rewritten'
    const url = ctx.URL instanceof URL ? ctx.URL.href : { ...ctx.URL }
    ctx.body = { protocol, host, hostname, href, hrefAfterRewrite: ctx.href, url, isMadeOnce: ctx.URL === ctx.URL }
  }
}

let handle
let listening
const server = http.createServer((req, res) => handle(req, res))

// Sends one request to an application on the loopback. Redirects are not followed.
exports.visit = async (action, argument, { headers, target = '/form', proxy = false, encrypted = false }) => {
  listening ??= once(server.listen(0, '127.0.0.1').unref(), 'listening')
  await listening
  const app = new Koa({ proxy })
  app.silent = true
  app.use((ctx) => { ACTIONS[action](ctx, argument) })
  handle = (req, res) => {
    req.socket.encrypted = encrypted
    app.callback()(req, res)
  }
  const request = http.get({ host: '127.0.0.1', port: server.address().port, path: target, headers, agent: false })
  const [response] = await once(request, 'response')
  let body = ''
  for await (const chunk of response.setEncoding('utf8')) body += chunk
  const locations = response.headersDistinct.location ?? []
  return { status: response.statusCode, locations, type: response.headers['content-type'] ?? '', body }
}

// For requests that Node's HTTP/1.1 client cannot make.
exports.hostOf = (httpVersionMajor, headers) => {
  const ctx = new Koa().createContext({ httpVersionMajor, headers, url: '/', socket: {} }, {})
  return [ctx.host, ctx.hostname]
}
