const http = require('http')
const net = require('net')
const followRedirects = require('..')

// A protocol that speaks plain HTTP to one port of the loopback, whatever host a request names.
function protocol(port, defaultPort, agentsUsed) {
  return {
    request(options, callback) {
      agentsUsed.push(options.agent ? options.agent.label : null)
      const createConnection = () => net.connect(port, '127.0.0.1')
      return http.request({ ...options, protocol: 'http:', agent: undefined, defaultPort, createConnection }, callback)
    },
  }
}

exports.fetch = (ports, url, { options = {}, laterHeaders = {}, body = [], hook, hasAgents }) =>
  new Promise((resolve) => {
    const agentsUsed = []
    const hookCalls = []
    const wrapped = followRedirects.wrap({
      http: protocol(ports.http, 80, agentsUsed),
      https: protocol(ports.https, 443, agentsUsed),
    })
    if (hasAgents) {
      const labelled = (label) => Object.assign(new http.Agent(), { label })
      options.agents = { http: labelled('http'), https: labelled('https') }
    }
    if (hook) {
      options.beforeRedirect = (next, response, request) => {
        hookCalls.push({
          next: [next.hostname, next.path],
          response: [response.statusCode, response.headers.location],
          request: [request.url, request.method],
          headers: { ...request.headers },
        })
        if (hook.throws) throw new Error('Not there.')
        Object.assign(next.headers, hook.headers)
      }
    }
    const request = wrapped[url.split(':')[0]].request(url, options, (response) => {
      const chunks = []
      response.on('data', (chunk) => chunks.push(chunk))
      response.on('error', () => resolve({ error: 'response' }))
      response.on('end', () => {
        const { statusCode, responseUrl, redirects } = response
        resolve({ statusCode, responseUrl, redirects, body: Buffer.concat(chunks), hookCalls, agentsUsed })
      })
    })
    request.on('error', (error) => resolve({ error: error.code || 'uncoded' }))
    for (const [name, value] of Object.entries(laterHeaders)) request.setHeader(name, value)
    for (const chunk of body) request.write(chunk)
    request.end()
  })
